import { scrubbingStage, SECRET_ATTRIBUTES } from "../../src/privacy/secrets/stage.ts";
import { defineProcessor } from "../../src/sdk/components/processor.ts";
import { withBackground } from "./background.ts";
import { scrubberFor, settings } from "./settings.ts";

export const scrubSecrets = defineProcessor({
  type: "scrub_secrets",
  description: "Replaces credentials with `[secret:<rule>:<hash>]`, in every place of every signal that holds text.",
  onError: "drop",
  scrubs: true,
  before: {
    group_by_trace: "secrets must be gone before spans are held on disk",
    redact: "redact hashes and cuts content, after which a secret can no longer be recognized",
  },
  writes: SECRET_ATTRIBUTES,
  config: settings,
  create(config, context) {
    const count = context.counter("spanward_secrets_scrubbed", "Secrets replaced by a marker.", ["rule"]);
    const onScrub = (name: string): void => count({ rule: name });
    const stage = scrubbingStage(scrubberFor(config, context.key.hash), context.observe, onScrub);
    return context.observe ? stage : withBackground(stage, { config, hashKey: context.key.derive("hash") }, onScrub);
  },
});
