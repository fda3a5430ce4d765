//! Authentication that a route to an agent lost.

use super::change::{ChangeKind, Direction};
use super::change_list::{ChangeList, high_if};
use super::compare::{FileChanges, Origin, Pairing};
use super::reach::high_impact_reach;
use crate::model::registry::{Agent, Route};

pub fn compare<'a>(base: &'a Agent, files: &'a FileChanges, changes: &mut ChangeList<'a>) {
    let drift = high_if(!high_impact_reach(changes.agent).is_empty());
    let file = |route: &'a Route, origin| {
        if origin == Origin::Base { files.head_path(&route.location.path) } else { route.location.path.as_str() }
    };
    let mut routes = Pairing::of(&base.routes, &changes.agent.routes);
    routes
        .round(|route, origin| Some((&route.name, file(route, origin))), |_, _| true)
        .by(|route| Some((&route.name, route.authentication.is_some())))
        .round(|route, origin| Some((route.authentication.is_some(), file(route, origin))), |_, _| true)
        .round(|route, origin| Some(file(route, origin)), |_, _| true)
        .by(|route| Some(&route.name));
    let mut report = |route: &Route, description: String| {
        changes.push(
            (ChangeKind::Route, &route.name),
            Direction::Removed,
            drift,
            description,
            Some(route.location.clone()),
        );
    };
    // To learn who calls, and then let anyone in, is no authentication.
    let is_unheeded = |old: &Route, new: &Route| old.refuses && !new.refuses && old.identified_by == new.identified_by;
    for (old, new) in routes.pairs.iter().filter(|(old, new)| new.authentication.is_none() || is_unheeded(old, new)) {
        if let Some(was) = &old.authentication {
            report(new, format!("loses the authentication of {}, which was at {was}", new.name));
        }
    }
    let was_closed = !base.routes.is_empty() && base.routes.iter().all(|route| route.authentication.is_some());
    for route in routes.added.iter().filter(|route| was_closed && route.authentication.is_none() && !route.presumed) {
        report(route, format!("gains the route {}, where no authentication was observed", route.name));
    }
}
