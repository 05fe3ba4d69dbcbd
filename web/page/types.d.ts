// What the page and web/src/requests.rs say to each other.

type Pair = [name: string, text: string];

interface BuiltIn {
  kind: "lesson" | "scenario" | "machine";
  name: string;
  about: string;
  toml: string;
}

interface Draft {
  toml: string;
  /** Keys and values, as `--set` takes them. */
  changes: Pair[];
  files: Pair[];
}

interface Control {
  section: string;
  label: string;
  key: string;
  widget: "slider" | "switch" | "menu" | "ticks";
  value: unknown;
  options: unknown[];
  varies: boolean;
}

interface Requests {
  list: [{}, BuiltIn[]];
  inspect: [{ draft: Draft }, { controls: Control[]; toml: string; warnings: string[] }];
  run: [{ draft: Draft; lesson?: string }, string];
  import: [{ files: Pair[] }, { toml: string; files: Pair[]; drives: string[]; warnings: string[] }];
  render: [{ extension: string }, number[]];
}

type Reply = { share: number } | { value: unknown } | { error: string; crashed?: boolean };

interface SimulatorExports {
  memory: WebAssembly.Memory;
  reserve(length: number): number;
  answer(): void;
}
