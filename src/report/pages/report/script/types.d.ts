// What `view/` writes, and the script's own types. A number that names a row is its index.

type Child = Node | string | number | false | null | undefined | Child[];
/** What follows `#` in the page's address. */
type Address = Record<string, string | undefined>;
type Guard = "approved" | "bounded" | "unapproved";

interface Data {
  pictures: boolean;
  repositories: Repository[];
  agents: Agent[];
  tools: Tool[];
  findings: Finding[];
  kinds: Kind[];
  gaps: Gap[];
  files: UnreadFile[];
  extensions: Extension[];
  risks: DeclaredRisk[];
  changes: Change[];
  actions: [capability: string, words: string][];
  gravest: string[];
  levels: Record<string, string>;
  frameworks: [name: string, classes: [id: string, title: string, isAssessed: boolean][]][];
}

interface Row {
  repository: number;
}

interface Repository {
  name: string;
  commit: string | null;
  date: string | null;
  files_scanned: number;
  version: string;
  records_gaps: boolean;
  is_declared: boolean;
  spans: number | null;
  baseline: string | null;
  warnings: string[];
  dimensions: { id: string; name: string; definition?: string; assessability: string }[];
  history: Point[];
}

interface Point {
  commit: string;
  date: string;
  agents: number;
  unattended: number;
  indeterminate: number | null;
  serious_findings: number;
  contradictions: number;
}

interface Agent extends Row {
  id: string;
  aliases: string[];
  name: string;
  place: string;
  is_test: boolean;
  level: string;
  reason: string | null;
  is_unattended: boolean;
  is_open: boolean;
  has_unapproved_gap: boolean;
  owners: string[];
  frameworks: string[];
  reach: Path[];
  gaps: number;
  unseen_handoffs: number[];
  handoffs: number[];
  traced_handoffs: number[];
  tools: number[];
  tools_complete: boolean;
  facts: [name: string, values: string[]][];
  scores: Score[];
}

type Score = [dimension: string, exposure: string, residual: number, inherent: number | null, terms: string[]];

interface Path {
  capability: string;
  guard: Guard;
  is_high_impact?: true;
  is_mechanism?: true;
  approver?: string;
  caps?: [test: string, place: string][];
  handoff?: [next: number, holder: number];
  chain?: [place: string, code: string | null][];
  calls?: string[];
}

interface Tool {
  name: string | null;
  place: string;
  params: string[];
  paths: Path[];
  services: string[];
  notes: string[];
}

interface Finding extends Row {
  fingerprint: string;
  kind: number;
  severity: string;
  confidence: string;
  place: string;
  message: string;
  snippet: string;
  agents: number[];
  neighbours?: number[];
  flow?: [role: string, place: string, code: string][];
  suppressed?: string;
  is_introduced?: true;
  declared?: [place: string, text: string];
  trace?: string;
  review?: [verdict: string, reasoning: string | null];
}

interface Kind {
  rule: string;
  title: string;
  remediation: string;
  why: string;
  cwe: string | null;
  classes: string[];
  is_good_news: boolean;
}

interface Gap extends Row {
  place: string;
  callee: string;
  cause: string;
  why: string;
  remedy: string;
  package: string | null;
  is_test: boolean;
  ways: [agent: number, tool: string | null, approver: string | null][];
}

interface UnreadFile extends Row {
  path: string;
  is_lost: boolean;
  why: string;
}

interface Extension extends Row {
  kind: string;
  name: string;
  client: string;
  place: string;
  detail: string;
  capabilities: string[];
  scripts: { path: string; complete: boolean }[];
  approver: string | null;
  agents: number[];
}

interface DeclaredRisk extends Row {
  dimension: string;
  agent_id: string;
  agent: number | null;
  declared: { owner: string; treatment: string | null; rationale: string; review_by?: string; status?: string };
}

interface Risk extends Omit<DeclaredRisk, "declared"> {
  declared?: DeclaredRisk["declared"];
  score?: Score;
}

interface Change extends Row {
  kind: string;
  level: string | null;
  subject: string | null;
  agent: number | null;
  earlier_id: string | null;
  fingerprint: string | null;
  text: string;
  consequence: string | null;
  place: string;
  is_approved: boolean;
}

/** The agents and findings of one repository or owner. */
interface Group {
  name: string;
  note?: string;
  scope: Address;
  agents: Agent[];
  findings: Finding[];
}

type Measure = [heading: string, recorded: (point: Point) => number | null, current: (group: Group) => { count: number; cell: Child }];

interface Column<T> {
  heading: string;
  cell(row: T, address: Address): Child;
  order?(row: T): string | number;
  isNumber?: boolean;
}

interface Filter<T> {
  key: string;
  /** What the list shows while the filter is not set. */
  unset: string;
  /** The choices that a row fits. */
  values(row: T): string[];
  /** In place of looking the choice up in `values`. It is asked while the filter is not set too. */
  test?(row: T, choice: string, address: Address): boolean;
  /** The choices that come first, in this order. */
  order?: string[];
  name?(choice: string): string;
  /** Only a link sets it, so it has no menu until then. */
  isHidden?: boolean;
}

interface List<T> {
  view: string;
  noun: string;
  rows(): T[];
  text(row: T): (string | null | undefined | string[])[];
  filters: Filter<T>[];
  columns: Column<T>[];
  /** What the rows leave unsaid. */
  remark?(address: Address): Child;
}
