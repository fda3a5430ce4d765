//! Rules on what code does. They read the text of a file, the interpreter's observations, or an agent.

mod agent;

mod flows;
mod interpolated_sql;
mod lethal_trifecta;
mod missing_timeout;
mod no_authentication;
mod no_kill_switch;
mod no_logging;
mod no_rate_limit;
mod no_sandbox;
mod no_validation;
mod output_to_sink;
mod plain_http;
mod private_to_host;
mod private_to_model;
mod prompt_injection;
mod retried_payment;
mod sampling;
mod strings;
mod supply_chain;
mod swallowed_exception;
mod unapproved_tool;
mod unpaced_loop;

use rayon::prelude::*;

use super::{Context, Diagnostic, Rule};
use crate::base::paths::is_test_path;
use crate::base::source::SourceFile;
use crate::base::vocabulary::Confidence;
use crate::model::facts::AgentFacts;
use crate::syntax::ir::Module;

pub const RULES: &[&Rule] = &[
    &interpolated_sql::RULE,
    &swallowed_exception::RULE,
    &plain_http::RULE,
    &missing_timeout::RULE,
    &prompt_injection::RULE,
    &output_to_sink::RULE,
    &unapproved_tool::RULE,
    &private_to_model::RULE,
    &supply_chain::RULE,
    &private_to_host::RULE,
    &sampling::RULE,
    &retried_payment::RULE,
    &lethal_trifecta::RULE,
    &no_authentication::RULE,
    &no_validation::RULE,
    &no_rate_limit::RULE,
    &no_logging::RULE,
    &unpaced_loop::RULE,
    &no_sandbox::RULE,
    &no_kill_switch::RULE,
];

/// The findings that need only syntax. Other rules may supersede an address.
#[derive(Default)]
struct Syntactic {
    addresses: Vec<plain_http::Address>,
    handlers: Vec<Diagnostic>,
}

impl Syntactic {
    fn read(file: &SourceFile, module: &Module) -> Self {
        let mut addresses = Vec::new();
        if !is_test_path(&file.path) && file.code().contains("http://") {
            strings::each(module, &mut |text| addresses.extend(plain_http::check(file, text)));
        }
        Self { addresses, handlers: swallowed_exception::check(file, module) }
    }

    fn join(mut self, other: Self) -> Self {
        self.addresses.extend(other.addresses);
        self.handlers.extend(other.handlers);
        self
    }
}

pub fn check(context: &Context) -> Vec<Diagnostic> {
    let code = context.files.par_iter().zip(context.modules);
    let syntactic = code
        .filter_map(|(file, module)| Some(Syntactic::read(file, module.as_deref()?)))
        .reduce(Syntactic::default, Syntactic::join);
    let observations = context.observations;

    let (mut diagnostics, queries) = (syntactic.handlers, interpolated_sql::check(observations));
    diagnostics.extend(missing_timeout::check(observations));
    diagnostics.extend(prompt_injection::check(context));
    diagnostics.extend(output_to_sink::check(observations, &queries));
    diagnostics.extend(private_to_model::check(observations));
    diagnostics.extend(supply_chain::check(observations, &syntactic.addresses));
    diagnostics.extend(private_to_host::check(observations, context.allowed_hosts));
    diagnostics.extend(queries.into_iter().map(|query| query.diagnostic));
    diagnostics.extend(syntactic.addresses.into_iter().map(|address| address.diagnostic));

    let sinks = flows::Sinks::of(observations);
    // An agent in a test is not deployed, so it lacks no control.
    let agents = context.agents.iter().filter(|agent| !is_test_path(&agent.location.path));
    diagnostics.extend(agents.flat_map(|agent| check_agent(agent, &sinks)));
    diagnostics.extend(context.agents.iter().flat_map(retried_payment::check));

    for diagnostic in diagnostics.iter_mut().filter(|diagnostic| is_test_path(&diagnostic.primary.location.path)) {
        diagnostic.confidence = Confidence::Low;
    }
    diagnostics
}

fn check_agent(agent: &AgentFacts, sinks: &flows::Sinks) -> impl Iterator<Item = Diagnostic> + use<> {
    let diagnostics = [
        unapproved_tool::check(agent),
        sampling::check(agent),
        lethal_trifecta::check(agent, sinks),
        no_authentication::check(agent),
        no_validation::check(agent),
        no_rate_limit::check(agent),
        no_logging::check(agent),
        unpaced_loop::check(agent),
        no_sandbox::check(agent, sinks),
        no_kill_switch::check(agent),
    ];
    diagnostics.into_iter().flatten()
}
