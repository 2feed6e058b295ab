// The answers that rest on counts by five minutes, as far as the page reads them.

interface Release {
  version: string | null;
  revision: string | null;
}

interface Figures {
  calls: number;
  errors: number;
  estimated_calls: number;
  error_rate: number | null;
  latency_ms: Traffic["latency_ms"];
}

interface SeriesPoint extends Figures {
  time: string;
  calls_per_second: number;
  versions: (Release & Figures)[];
}

interface SeriesMark extends Release {
  at: string;
  service: string;
  env: string | null;
  rollback: boolean;
}

interface Series {
  operation: GraphNode;
  step_seconds: number;
  points: SeriesPoint[];
  deployments: SeriesMark[];
  basis: Basis;
}

interface Rollout {
  service: string;
  env: string | null;
  from: Release;
  to: Release;
  at: string;
  rollback: boolean;
}

interface Regression {
  operation: GraphNode & { service: string | null };
  measure: "errors" | "latency";
  percentile: 50 | 95 | 99 | null;
  state: "ongoing" | "rolled_back" | "recovered";
  deployment: Rollout;
  also: Rollout[];
  begins_at: GraphNode | null;
  before: Figures;
  after: Figures;
  p_value: number;
  suspects: Suspect[];
  gaps: Gap[];
}

interface Regressions {
  regressions: Regression[];
  omitted: number;
  deployments: Rollout[];
  comparisons: number;
  gaps: Gap[];
  basis: Basis;
}

interface Answers {
  regressions: Regressions;
  series: Series;
}
