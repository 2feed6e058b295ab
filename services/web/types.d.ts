// The API's answers, as far as the page reads them. /api/v1/openapi.json has every field.

interface Traffic {
  calls: number;
  unanswered: number;
  errors: number;
  error_rate: number | null;
  estimated_calls: number;
  calls_per_day: number | null;
  synthetic: number;
  latency_ms: { p50: number; p95: number; p99: number } | null;
  last_seen: string | null;
  trace_ids: string[];
  failed_trace_ids?: string[];
}

interface Basis {
  now: string;
  window: string;
  widened_to?: string;
  env: string | null;
  repos: { name: string; commit: string | null; indexed_at: string; percent_unread?: number }[];
  newest_span: string | null;
}

interface GraphNode {
  id: string;
  kind: string;
  name: string;
  repo: string | null;
  file: string | null;
  line: number | null;
  services: string[];
  test: boolean;
}

interface GraphEdge {
  source: string;
  target: string;
  kind: string;
  provenance: string;
  confidence: number;
  sites?: { file: string; line: number }[];
  rules?: string[];
  flags?: string[];
  traffic?: Traffic;
}

/** A changed node has no depth, confidence or path. */
interface Reached extends GraphNode {
  traffic?: Traffic | null;
  entry_point?: boolean;
  change?: string;
  depth?: number;
  confidence?: number;
  path?: GraphEdge[];
  async?: boolean;
  share?: number | null;
}

interface Gap {
  kind: string;
  reason: string;
  file: string | null;
  line: number | null;
}

interface Impact {
  direction: "dependents" | "dependencies";
  outage: string[];
  changed: Reached[];
  impacted: Reached[];
  services: { name: string; depth: number; confidence: number; async: boolean }[];
  gaps: Gap[];
  omitted: number;
  tests: number;
  basis: Basis;
}

interface ChangeReport extends Impact {
  repo: string;
  files: { path: string; status: string; uncovered: string | null }[];
  risk: { level: string; rules: { reason: string }[] };
  findings: { message: string; file: string | null; line: number | null }[];
}

interface CommitRange {
  repo: string;
  services: string[];
  since: string | null;
  until: string | null;
  chosen_by: "question" | "deployments" | "recency";
  deployed_at: string | null;
  commits: number;
}

interface Suspect {
  repo: string;
  commit: string;
  subject: string | null;
  author: string | null;
  time: string | null;
  score: number;
  reasons: string[];
  precision: string;
  hits: (Reached & { changed_line: number | null })[];
  files: string[];
}

interface Suspects {
  ranges: CommitRange[];
  symptoms: { summary: string }[];
  suspects: Suspect[];
  examined: number;
  omitted: number;
  gaps: Gap[];
  basis: Basis;
}

interface Service {
  name: string;
  repo: string | null;
  folder: string | null;
  traced: boolean;
  reason: string;
  endpoints: number;
  traffic: Traffic | null;
  last_seen: string | null;
  silent: boolean;
  deployments: {
    first_seen: string;
    environment: string | null;
    version: string | null;
    revision: string | null;
  }[];
}

interface MapEdge extends Traffic {
  from: string;
  to: string;
  via: string | null;
  in_code: boolean;
  in_traces: boolean;
  external: boolean;
}

interface DatastoreUse extends Traffic {
  from: string;
  name: string;
}

interface TopicUse extends Traffic {
  service: string;
  role: "producer" | "consumer";
  topic: string;
  id: string;
  counterparts: string[];
  in_code: boolean;
  in_traces: boolean;
}

interface ServiceMap {
  services: Service[];
  edges: MapEdge[];
  datastores: DatastoreUse[];
  topics: TopicUse[];
  gaps: Gap[];
  basis: Basis;
}

interface Operation extends Reached {
  in_code: boolean;
}

interface Operations {
  service: Service;
  operations: Operation[];
  edges: MapEdge[];
  datastores: DatastoreUse[];
  topics: TopicUse[];
  basis: Basis;
}

interface Drift {
  unused_endpoints: (GraphNode & { watched_from: string; watched_until: string; last_seen: string | null })[];
  unexplained_calls: { from: GraphNode; to: GraphNode; traffic: Traffic }[];
  unhandled_endpoints: Reached[];
  untraced_services: string[];
  services_without_code: string[];
  services_without_environment: string[];
  basis: Basis;
}

interface SearchResults {
  items: (GraphNode & { named: boolean })[];
  reading: "target" | "ambiguous" | "words";
  basis: Basis;
}

interface RefusedExports {
  receiver: string;
  cause: string;
  count: number;
  last_seen: string;
  message: string;
  sender: string | null;
}

interface Status {
  repos: { name: string }[];
  ages: Record<string, number>;
  traces: {
    services: number;
    environments: string[];
    newest_span: string | null;
    counters: Record<string, number>;
    backlog: number;
    silent: { name: string }[];
    refused: RefusedExports[];
  };
  now: string;
}

interface Resolution {
  references: { resolved: number; external: number; ambiguous: number; unresolved: number };
  resolved_share: number | null;
}

interface RepoCoverage extends Resolution {
  name: string;
  commit: string | null;
  indexed_at: string;
  mode: string;
  parsed: number;
  partly_parsed: number;
  failed: number;
  skipped: number;
  excluded: number;
  languages: (Resolution & { name: string; files: number })[];
  paths: { path: string; status: string; reason: string; line: number | null }[] | null;
}

interface Coverage {
  repos: RepoCoverage[];
  now: string;
}

interface Settings {
  links: { source: string | null; trace: string | null };
  receivers: { http: number | null; grpc: number | null; loopback: boolean; tls: boolean };
  store_folder: string | null;
  /** The page adds it, from `whoami`. */
  needsToken?: boolean;
}

/** What each route answers. */
interface Answers {
  change: ChangeReport;
  coverage: Coverage;
  drift: Drift;
  impact: Impact;
  operations: Operations;
  search: SearchResults;
  services: ServiceMap;
  settings: Settings;
  status: Status;
  suspects: Suspects;
  whoami: { name: string | null };
}

type Fields = Record<string, string | string[] | null | undefined>;
type Content = Node | string | false | null | undefined | Content[];

interface Window {
  trustedTypes?: {
    createPolicy(
      name: string,
      rules: { createHTML(text: string): string },
    ): { createHTML(text: string): string };
  };
}
