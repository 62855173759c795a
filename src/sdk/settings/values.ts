import { z } from "zod";

/** For `transform`: reads a setting with `parse`, and reports `message` where that gives undefined. */
export const parsedBy =
  <Written, Parsed>(parse: (written: Written) => Parsed | undefined, message: string) =>
  (written: Written, context: z.RefinementCtx): Parsed => {
    const parsed = parse(written);
    if (parsed === undefined) context.addIssue({ code: "custom", message });
    return parsed ?? z.NEVER;
  };

/** For `superRefine`: reports the message that `problemOf` gives, if it gives one. */
export const checkedBy =
  <Setting>(problemOf: (setting: Setting) => string | undefined) =>
  (setting: Setting, context: z.RefinementCtx): void => {
    const message = problemOf(setting);
    if (message) context.addIssue({ code: "custom", message });
  };

const UNIT_MS = { ns: 1e-6, us: 1e-3, µs: 1e-3, ms: 1, s: 1e3, m: 6e4, h: 36e5, d: 864e5 };
const DURATION_PART = /(\d+(?:\.\d+)?) ?(ns|us|µs|ms|s|m|h|d) ?/g;
const DURATION_FIX = "expected a duration with a unit, such as 500ms, 30s, 1h30m or 30d";

function parseDuration(written: string | 0): number | undefined {
  if (written === 0 || written === "0") return 0;
  let totalMs = 0;
  const rest = written.replace(DURATION_PART, (_part, amount: string, unit: keyof typeof UNIT_MS) => {
    totalMs += Number(amount) * UNIT_MS[unit];
    return "";
  });
  return rest === "" && written !== "" ? totalMs : undefined;
}

/** Go's duration syntax, plus days, read as milliseconds. Give it a default with `.prefault("6s")`. */
export const duration = z
  .union([z.string(), z.literal(0)], { error: DURATION_FIX })
  .transform(parsedBy(parseDuration, DURATION_FIX))
  .meta({ title: "duration" });

// Node fires a longer timer at once.
const LONGEST_TIMER_MS = 2 ** 31 - 1;

/** A duration that is fit for a timer: whole milliseconds, where 0 means never. */
export const timerDuration = duration
  .transform((ms) => Math.min(Math.ceil(ms), LONGEST_TIMER_MS))
  .meta({ title: "duration" });

export const positiveTimer = timerDuration.refine((ms) => ms > 0, "expected a duration above 0s");

const UNIT_BYTES: Record<string, number> = {
  b: 1,
  kb: 1e3,
  mb: 1e6,
  gb: 1e9,
  kib: 2 ** 10,
  mib: 2 ** 20,
  gib: 2 ** 30,
};
const SIZE_FIX = "expected a size in bytes or with a unit, such as 2048, 64MiB or 1GiB";

function parseSize(written: string | number): number | undefined {
  const [, amount, unit] = /^(\d+(?:\.\d+)?) ?([a-z]*)$/.exec(String(written).toLowerCase()) ?? [];
  return Math.floor(Number(amount) * (UNIT_BYTES[unit || "b"] ?? NaN)) || undefined;
}

/** A positive size, read as bytes. Give it a default with `.prefault("64MiB")`. */
export const byteSize = z
  .union([z.string(), z.int()], { error: SIZE_FIX })
  .transform(parsedBy(parseSize, SIZE_FIX))
  .meta({ title: "size" });

/** One of these lower-case words, written in any letter case. */
export const wordInAnyCase = <const Words extends readonly string[]>(words: Words) =>
  z.preprocess((written) => (typeof written === "string" ? written.toLowerCase() : written), z.enum(words));

export const anyMap = z.record(z.string(), z.unknown());

/** A key of the Collector's that changes nothing here, so that its configs run unchanged. */
export const ignored = <Schema extends z.ZodType>(schema: Schema, why: string) =>
  schema.optional().describe(`Accepted and ignored: ${why}.`);

/** A key of the Collector's that we lack, with what to do about it. The reference leaves it out. */
export const refused = (fix: string) => z.never({ error: `unsupported key. ${fix}` }).optional();

/** A credential from the config. It prints masked, so that logging a config by mistake leaks nothing. */
export class Secret {
  readonly #value: string;

  constructor(value: string) {
    this.#value = value;
  }

  reveal(): string {
    return this.#value;
  }

  toString(): string {
    return "[REDACTED]";
  }

  toJSON(): string {
    return this.toString();
  }
}

export const secret = z.string().transform((value) => new Secret(value));

function isWebUrl(text: string): boolean {
  const url = URL.parse(text);
  return /^https?:$/.test(url?.protocol ?? "") && !url?.username && !url?.password;
}

/** An endpoint of the user's that we POST to. It prints masked, since its path may hold a key. */
export const endpointUrl = secret.refine(
  (url) => isWebUrl(url.reveal()),
  "expected an http:// or https:// URL; put credentials under headers",
);
