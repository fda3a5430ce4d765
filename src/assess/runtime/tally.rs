//! Counts spans. Each is kept as a few numbers until all are read, since a span's agent and its approval
//! may come later. Spans that differ only in time, amount and position share a shape and are counted together.

use std::collections::BTreeMap;

use rustc_hash::{FxHashMap, FxHashSet};

use super::binder::{Binder, Interner, Owner};
use super::event::{Amount, Approval, Event, Kind, Outcome, Position, label};
use super::read::json::Member;
use super::span_refs::{Approved, BLOCK};
use super::timestamp::{Period, Timestamp};

#[derive(Debug)]
pub struct Shape {
    pub kind: Kind,
    pub approval: Approval,
    pub holds_content: bool,
    is_from_transcript: bool,
    pub is_of_coding_agent: bool,
    /// The amount was read from a call's arguments, so its unit is assumed.
    pub is_amount_inferred: bool,
    pub tool: Option<String>,
    pub capability: Option<String>,
    pub integration: Option<String>,
    pub provider: Option<String>,
    pub model: Option<String>,
    pub target: Option<String>,
    pub currency: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct BucketKey {
    pub owner: Owner,
    pub shape: u32,
    pub outcome: Outcome,
    pub approved: Approved,
    /// A child span states the tool's effect, which must not be counted twice.
    pub is_restated: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Citation {
    pub file: u32,
    pub line: u32,
    pub span_id: String,
}

/// Billionths of a unit, so that 0.1 and 0.2 make exactly 0.3.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Sum(pub i128);

impl Sum {
    pub fn value(self) -> f64 {
        self.0 as f64 / 1e9
    }
}

#[derive(Debug, Default)]
pub struct Bucket {
    pub count: u64,
    pub period: Period,
    pub first: Citation,
    pub files: Vec<u32>,
    pub largest: Option<(f64, Citation)>,
    /// By UTC day, each with its first span.
    pub days: BTreeMap<Option<Timestamp>, (Sum, Citation)>,
}

#[derive(Clone, Copy)]
struct Sample {
    period: Period,
    amount: Option<f64>,
    file: u32,
    line: u32,
}

impl Bucket {
    fn add(&mut self, sample: Sample, span_id: &str) {
        let cite = || Citation { file: sample.file, line: sample.line, span_id: span_id.to_owned() };
        if self.count == 0 || (sample.file, sample.line) < (self.first.file, self.first.line) {
            self.first = cite();
        }
        self.count += 1;
        self.period.extend(sample.period);
        if self.files.last() != Some(&sample.file) {
            self.files.push(sample.file);
        }
        let Some(amount) = sample.amount else { return };
        if self.largest.as_ref().is_none_or(|(largest, _)| amount > *largest) {
            self.largest = Some((amount, cite()));
        }
        let day = sample.period.start().map(Timestamp::noon);
        self.days.entry(day).or_insert_with(|| (Sum::default(), cite())).0.0 += (amount * 1e9).round() as i128;
    }
}

/// A span, without its `SpanRef`, which has the same number, and without the parts that vary in size or are rare.
struct Row {
    start: Option<Timestamp>,
    end: Option<Timestamp>,
    shape: u32,
    file: u32,
    line: u32,
    id_length: u8,
    has_amount: bool,
}

/// Rows, and their other parts in the same order.
#[derive(Default)]
struct Block {
    rows: Vec<Row>,
    ids: String,
    amounts: Vec<f64>,
}

pub struct Tally<'r> {
    pub binder: Binder<'r>,
    pub shapes: Vec<Shape>,
    pub buckets: FxHashMap<BucketKey, Bucket>,
    /// Runs of one agent inside another's.
    pub nested_runs: FxHashSet<(Owner, Owner)>,
    pub duplicates: u64,
    pub other_spans: u64,
    pub undated_spans: u64,
    /// How many amounts are no numbers, and where the first is.
    pub bad_amounts: Option<(u64, Position)>,
    /// Actions that name an approval span which was not read.
    pub dangling_approvals: u64,
    shape_numbers: Interner,
    blocks: Vec<Block>,
}

impl<'r> Tally<'r> {
    pub fn new(binder: Binder<'r>) -> Self {
        Self {
            binder,
            shapes: Vec::new(),
            buckets: FxHashMap::default(),
            nested_runs: FxHashSet::default(),
            duplicates: 0,
            other_spans: 0,
            undated_spans: 0,
            bad_amounts: None,
            dangling_approvals: 0,
            shape_numbers: Interner::default(),
            blocks: Vec::new(),
        }
    }

    pub fn add(&mut self, event: &Event) {
        if event.kind > Kind::Other {
            return;
        }
        if event.has_bad_amount {
            self.bad_amounts.get_or_insert((0, event.position)).0 += 1;
        }
        self.binder.add(event);
        let inferred = self.amount_in_arguments(event);
        let amount = event.amount.as_ref().or(inferred.as_ref());
        let shape = self.shape(event, amount, inferred.is_some());
        if self.blocks.last().is_none_or(|block| block.rows.len() == BLOCK) {
            self.blocks.push(Block { rows: Vec::with_capacity(BLOCK), ..Block::default() });
        }
        let Some(block) = self.blocks.last_mut() else { return };
        let may_be_cited = event.tool.is_some() || event.capability.is_some() || amount.is_some();
        let id = event.id.as_deref().filter(|_| may_be_cited).unwrap_or("");
        let id = &id[..id.floor_char_boundary(u8::MAX.into())];
        block.ids.push_str(id);
        block.amounts.extend(amount.map(|amount| amount.value));
        block.rows.push(Row {
            start: event.start,
            end: event.end,
            shape,
            file: event.position.file,
            line: event.position.line,
            id_length: id.len() as u8,
            has_amount: amount.is_some(),
        });
    }

    /// Counts what was added.
    pub fn finish(&mut self) {
        self.binder.finish();
        for (index, block) in std::mem::take(&mut self.blocks).into_iter().enumerate() {
            self.count(block, index * BLOCK);
        }
    }

    fn count(&mut self, block: Block, first: usize) {
        let (mut ids, mut amounts) = (block.ids.as_str(), block.amounts.into_iter());
        for (row, number) in block.rows.into_iter().zip(first..) {
            let id;
            (id, ids) = ids.split_at(row.id_length.into());
            let amount = row.has_amount.then(|| amounts.next()).flatten();
            let (span_ref, shape) = (&self.binder.span_refs[number], &self.shapes[row.shape as usize]);
            if span_ref.is_repeat || span_ref.is_folded || shape.kind == Kind::Other {
                self.duplicates += u64::from(span_ref.is_repeat && shape.kind.is_span());
                self.other_spans += u64::from(!span_ref.is_repeat && !shape.is_from_transcript);
                continue;
            }
            let owner = self.binder.owner_of(span_ref);
            if shape.kind == Kind::AgentRun && span_ref.parent != 0 {
                self.nested_runs.extend(self.binder.caller(span_ref).map(|caller| (caller, owner)));
            }
            let bucket_key = BucketKey {
                owner,
                shape: row.shape,
                outcome: span_ref.outcome,
                approved: span_ref.approved,
                is_restated: span_ref.is_restated,
            };
            let period = Period::between(row.start, row.end);
            self.undated_spans += u64::from(period.start().is_none());
            self.dangling_approvals += u64::from(span_ref.approved == Approved::Unread);
            self.buckets
                .entry(bucket_key)
                .or_default()
                .add(Sample { period, amount, file: row.file, line: row.line }, id);
        }
    }

    /// The amount that a money tool was asked to move.
    fn amount_in_arguments(&self, event: &Event) -> Option<Amount> {
        let arguments = Member::Raw(event.arguments.as_deref()?.trim());
        if event.amount.is_some() || !self.binder.agent_index.moves_money(event.tool.as_deref()?) {
            return None;
        }
        let [amount, currency] = arguments.pair(["amount", "currency"])?;
        let is_code = |code: &&str| code.len() == 3 && code.bytes().all(|letter| letter.is_ascii_alphabetic());
        Amount::parse(&amount?, currency.as_deref().filter(is_code))
    }

    fn shape(&mut self, event: &Event, amount: Option<&Amount>, is_amount_inferred: bool) -> u32 {
        let Event { kind, approval, holds_content, .. } = *event;
        let (is_from_transcript, is_of_coding_agent) = (event.format.is_transcript(), event.product().is_some());
        let marks = u8::from(holds_content) | u8::from(is_from_transcript) << 1 | u8::from(is_amount_inferred) << 2;
        let texts = [
            event.tool.as_deref(),
            event.capability.as_deref(),
            event.integration.as_deref(),
            event.provider.as_deref(),
            event.model.as_deref(),
            // In a transcript this is the id of one run, which the scan cannot know.
            event.target.as_deref().filter(|_| !is_from_transcript),
            amount.and_then(|amount| amount.currency.as_deref()),
        ];
        let (number, is_new) = self
            .shape_numbers
            .number((u32::from_le_bytes([kind as u8, is_of_coding_agent.into(), approval as u8, marks]), &texts));
        if is_new {
            let [tool, capability, integration, provider, model, target, currency] = texts.map(|text| text.map(label));
            self.shapes.push(Shape {
                kind,
                approval,
                holds_content,
                is_from_transcript,
                is_of_coding_agent,
                is_amount_inferred,
                tool,
                capability,
                integration,
                provider,
                model,
                target,
                currency,
            });
        }
        number
    }
}
