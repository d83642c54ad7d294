// What src/page/html.c describes, and the types that the modules share.

interface Reading {
  end_ns: number; span_ns: number; claimed_ns: number; total_ns: number; steal_ns: number;
}

/** What an interval or a point says besides when and who; see src/page/timeline_states.c. */
interface State {
  kind: number; entries: number; site: number | null; stack: number | null; object: string | null;
  irq: string | null; irq_number: number | null; lands: number; lost: number; idle: number;
  ending: string | null; bucket: number | null; event: number; owner: number;
}

interface Site {
  reason: string; call: string | null; held_up_by: string | null;
  shares: {stack: number | null, blocked_ns: number}[];
}

interface Frame {
  name: string; origin: 'own' | 'library' | 'system' | 'kernel';
  file: string | null; image: string | null; line: number; named: number; inlined: number;
  note: string | null; // why its image lacks names; only the first such frame has it
}

interface Stall {
  tid: number; start_ns: number; duration_ns: number; title: string; habit: string | null;
  parts: {start_ns: number, ns: number, text: string, stack: number | null}[];
}

interface Gain { speedup: number; latency: number; summary: string }

interface Participant {
  part: string; tid: number | null; cpu: number | null; term: string | null; reason: string | null;
}

interface Finding {
  id: string; severity: string; title: string; summary: string; impact_ns: number;
  gain: Gain | null; gain_reason: string | null;
  advice: string | null; command: string | null;
  subject: {cpu?: number, tid?: number | null, pid?: number | null, comm?: string | null};
  evidence: Record<string, unknown>;
  participants: Participant[]; window: {start_ns: number, end_ns: number};
}

interface Who {
  tid: number | null; pid: number | null; role: number;
  comm: string | null; program: string | null; cgroup: string | null;
}

interface Description {
  start_ns: string; length_ns: number; step_ns: number; is_partial: boolean; is_clear: boolean;
  offset_ns: number; // of the page's start, from the trace's
  words: Record<'input' | 'pid' | 'tree' | 'tid' | 'cgroup' | 'cpu' | 'symfs' | 'kallsyms' |
    'vmlinux',
    string | null> & {system_wide: boolean};
  program_end: string | null; unseen: string | null;
  events: string[];
  cpus: {cpu: number, in_scope: number, intervals: number, readings: Reading[]}[];
  threads: (Who & {in_scope: number, intervals: number, readings: Reading[]})[];
  states: State[]; sites: Site[]; stalls: Stall[];
  stacks: number[][]; frames: Frame[];
  explain: {
    limits: { kind: string; summary: string }[];
    source: Record<'path' | 'backend' | 'hostname' | 'kernel', string | null> & {unseen: string[]};
    quality: {lost_events: number, damaged_parts: number, truncated: boolean};
    program?: {command: string};
    findings: Finding[];
  };
}

/** A CPU's or a thread's. The number is the CPU's, or the thread's place in the description. */
interface Track {
  key: string; number: number; name: string; who: Who | null; inScope: boolean;
  lane: Lane; readings: Reading[];
  isMisreported: boolean; // a finding says that top is wrong about it
  hasSteal: boolean; // enough of it to be shown in the chart
}

/** Times are nanoseconds from the page's start. Ranges are half-open. */
type Span = [number, number];
type Trace = import('./trace.js').Trace;
type Lane = import('./lane.js').Lane;
type Profile = import('./profile.js').Profile;
type Role = import('./roles.js').Role;
type Store = import('./store.js').Store;
type Surface = import('./surface.js').Surface;
type Timeline = import('./timeline.js').Timeline;

/** What one picture's rows share. The overlays are drawn once the pixels are shown. */
interface Scene {
  store: Store; surface: Surface; palette: import('./palette.js').Palette; overlays: (() => void)[];
}

/** A profile, and how many samples it was due over the whole trace; 0 if that is not known. */
interface Audit { profile: Profile; due: number }

/** A moment on a track; with `irq`, the handler there, and not the slice around it. */
interface Choice { track: Track; time: number; irq: boolean }

type IntervalTest = (lane: Lane, index: number) => boolean;

/** A role's waits of one kind, and the role or the interrupt that ends nearly all, if one does. */
interface Edge {
  key: string; role: Role; name: string; term: number; waker: Role | null; irq: string;
  ns: number; has: IntervalTest;
}

/** What is chosen in the wait graph. */
interface Focus { role: Role; edge: Edge | null }

interface Row {
  kind: 'heading' | 'load' | 'strip' | 'irqs' | 'samples';
  key: string; label: string; tracks: Track[]; top: number; height: number; isFirst: boolean;
}

/** Stretches of time, and the pixels that show them: one more edge than there are stretches. */
interface Columns { times: Float64Array; xs: Int32Array }

// TypeScript knows it only from 5.2 on.
interface Inflater { new (format: 'deflate'): TransformStream<Uint8Array, Uint8Array> }
