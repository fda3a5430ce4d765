// The parts of the stoa-dashboard/1.0 envelope that the page reads, and the page's own shapes.

type Child = Node | string | number | false | null | undefined | Child[];
type Address = Record<string, string | number | undefined>;

interface LineRef { path: string; line: number; stated?: boolean | Stated[] }
interface Effect { capability: string; chain: LineRef[]; approval?: LineRef; bounds?: (LineRef & { guard: string })[] }
interface Gap extends LineRef { callee: string; cause?: string; approval?: LineRef }

interface Tool extends LineRef {
  stated?: Stated[];
  name: string;
  params: { name: string }[];
  capabilities: string[];
  integrations: string[];
  guards: string[];
  resolved: boolean;
  approval?: LineRef;
  effects?: Effect[];
  incidental_effects?: Effect[];
  unresolved_calls?: Gap[];
}

interface Finding extends LineRef {
  fingerprint: string;
  rule_id: string;
  title: string;
  severity: string;
  confidence: string;
  snippet: string;
  message?: string;
  remediation: string;
  suppressed: boolean;
  suppression_reason: string | null;
  introduced?: boolean;
  cwe?: string;
  flow?: { role: string; path?: string; line: number; snippet: string }[];
  declared_ref?: { path: string; line?: number };
  trace_ref?: { file: string; line: number };
  review?: { status: string; repro_status?: string; reasoning?: string; stale_reason?: string };
  crosswalk?: { owasp_llm_2025: string | null; owasp_agentic?: string | null; eu_ai_act: string | null; so_what: string };
}

interface Dimension { id: string; assessability: string; exposure: string; score: number; score_before_controls?: number; statement: string }

interface Stated extends LineRef {
  claim: string;
  function: string;
  reason?: string;
}

interface Agent {
  stated?: Stated[];
  id: string;
  id_aliases?: string[];
  name: string;
  display_name?: string;
  label?: string;
  path: string;
  line?: number;
  frameworks: string[];
  platform?: string;
  providers: string[];
  models?: string[];
  integrations: string[];
  codeowners: string[];
  tools?: Tool[];
  tools_complete?: boolean;
  unresolved_calls?: Gap[];
  effects?: Effect[];
  delegates_to?: string[];
  controls?: Record<string, LineRef>;
  autonomy_level?: { level: string; reason: string | null };
  findings: Finding[];
  highest_severity: string | null;
  declared?: { owner: string; purpose: string; production_status: string | null; autonomy_intent: string | null };
  declared_under?: string;
  dimension_assessment?: { dimensions: Dimension[] };
  liveness_state?: string;
  runtime_evidence?: { span_count: number; high_impact_actions: number; high_impact_approved: number };
}

interface Risk { risk_id: string; owner: string; treatment: string | null; rationale: string; review_by?: string; status?: string }
interface Rollup { id: string; name: string; definition?: string; max_exposure: string; agents_elevated: number; agents_moderate: number }

interface HistoryEntry {
  commit: string;
  date: string;
  agents: number;
  unattended_agents: number;
  contradictions: number;
  findings: Record<string, number>;
}

interface DiffAgent {
  agent_id: string;
  name: string;
  label: string;
  path: string;
  renamed_from?: { path: string; name: string; label: string };
  changes?: { description: string; drift_severity: string; location: LineRef; approved: boolean }[];
  dimension_delta?: { id: string; from: string; to: string }[];
}

interface Diff {
  base: { commit: string | null; ref: string | null };
  summary: { agents_added: number; agents_removed: number; agents_changed: number };
  agents: Record<"added" | "removed" | "changed", DiffAgent[]>;
  findings: Record<"new" | "resolved", (LineRef & { fingerprint: string; rule_id: string; title: string; severity: string })[]>;
  review: { path: string; line?: number; description: string }[];
}

interface DriftRow {
  source: Source;
  kind: string;
  /** A severity, or nothing where drift is not graded. */
  level: string;
  text: string;
  path: string;
  line?: number;
  agent?: DiffAgent;
  fingerprint?: string;
  isApproved?: boolean;
}

interface Repository {
  registry: {
    repository: { name: string; head_commit?: { hash: string; date: string } };
    summary: { files_scanned: number };
    agents: Agent[];
    repository_findings: Finding[];
    warnings: string[];
    risk_register?: Risk[];
  };
  unread_files: string[];
  diff: Diff | null;
  history: HistoryEntry[];
  taxonomy: { dimensions: Rollup[] } | null;
  derived: { reach: Record<string, string>; terms: Record<string, [string, number][]> }[];
  declarations: Record<string, string>;
}

interface Envelope extends Repository {
  other_repositories: Repository[];
  rules: Record<string, { what: string; why: string }>;
  classes: Record<string, string>;
  gap_causes: Record<string, { why: string; remedy: string }>;
}

/** A repository, with what the page looks up in it. */
interface Source extends Repository {
  number: number;
  name: string;
  agents: Map<string, AgentRow>;
  findings: Map<string, FindingRow>;
}

interface AgentRow {
  source: Source;
  agent: Agent;
  index: number;
  title: string;
  autonomy: string;
  owner: string;
  reach: [string, string][];
  findings: FindingRow[];
}

interface FindingRow { source: Source; finding: Finding; agents: AgentRow[] }

interface Column<Row> {
  heading: string;
  cell(row: Row): Child;
  /** A column without one cannot be sorted. */
  order?(row: Row): string | number;
  isNumber?: boolean;
}

interface Filter<Row> {
  /** Its name in the address. */
  key: string;
  /** What the choice of everything reads. */
  any: string;
  values(row: Row): string[];
}

interface Listing<Row> {
  noun: string;
  rows: Row[];
  columns: Column<Row>[];
  filters: Filter<Row>[];
  /** What a search looks in. */
  text(row: Row): unknown[];
  /** The heading that rows are sorted by at first; a leading minus reverses it. */
  sort: string;
}
