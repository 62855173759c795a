// The Collector's two processors that edit attributes.
import { z } from "zod";
import type { Item } from "../../src/base/model/batch.ts";
import { defineProcessor } from "../../src/sdk/components/processor.ts";
import { actionList, copiesValues } from "./action-settings.ts";
import { editor } from "./actions.ts";
import { matchSettings, fixForSignal } from "./match-settings.ts";
import { matcher } from "./match.ts";

const WITH_REDACT = "A key that it adds before `redact` needs an `allow` entry. After `redact`, it leaves as it is.";

export const attributesProcessor = defineProcessor({
  type: "attributes",
  description: `Edits the attributes of spans, log records and data points, as the Collector's does. ${WITH_REDACT}`,
  config: z.strictObject({
    actions: actionList,
    include: matchSettings.describe("Edit only the items for which all of these conditions hold."),
    exclude: matchSettings.describe("Leave out the items for which all of these conditions hold."),
  }),
  missingFor: (signal, { include, exclude }) => fixForSignal(signal, [include, exclude]),
  copiesValues: ({ actions }) => copiesValues(actions),
  create({ actions, include, exclude }, context) {
    const edit = editor(actions, context);
    const isIncluded = include ? matcher(include) : () => true;
    const isExcluded = exclude ? matcher(exclude) : () => false;
    const hook = (item: Item): void => {
      if (!isIncluded(item) || isExcluded(item)) return;
      for (const { attributes } of "points" in item ? item.points : [item]) edit(attributes);
    };
    return { span: hook, log: hook, metric: hook };
  },
});

export const resourceProcessor = defineProcessor({
  type: "resource",
  description: `Edits the attributes of resources, as the Collector's does. ${WITH_REDACT}`,
  config: z.strictObject({ attributes: actionList }),
  copiesValues: ({ attributes }) => copiesValues(attributes),
  create(config, context) {
    const edit = editor(config.attributes, context);
    return { resource: ({ attributes }) => edit(attributes) };
  },
});
