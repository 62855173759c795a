import { words } from "./vocabulary.ts";

/** Verbs that change the fields that they are given, of a record that is already there. */
export const UPDATE_VERBS = words("change correct edit modify patch set update");

/** Verbs that do nothing but store, remove or send what the rest of the tool's name says. */
export const PLAIN_VERBS: ReadonlySet<string> = new Set([
  ...UPDATE_VERBS,
  ...words("add append attach clear create delete post put remove save send upload upsert write"),
]);

interface Detail {
  /** The last word of an argument that holds it, or of the name of a tool that sets it. */
  readonly names: ReadonlySet<string>;
  /** Other words in the names of fields that may change with it. */
  readonly follow: ReadonlySet<string>;
}

/**
 * Details that describe a record and decide nothing about it. Any other write may set off any change: a refund moves a
 * status and a balance, and a new quantity moves a total.
 */
export const DETAILS: readonly Detail[] = [
  {
    names: words("note comment memo remark annotation tag attachment description summary"),
    follow: words("author commenter activity document file ticket conversation"),
  },
  { names: words("name nickname title subject avatar photo bio"), follow: words("initials slug") },
  {
    names: words("email mail phone mobile sms message notification reminder notify"),
    follow: words(
      "contact contacted notified sent delivered verified verification channel activity dunning ticket conversation",
    ),
  },
  {
    names: words("address street city zip zipcode postcode country"),
    follow: words(`
      line line1 line2 apartment suite recipient state province county region zone timezone postal location destination
      ship shipping delivery carrier warehouse eta tax vat total amount price cost fee premium verified verification`),
  },
];

/** Words that may stand before `name` and the like, and leave it a detail: `first_name`, but not `plan_name`. */
export const DETAIL_MODIFIERS = words(`
  new first last middle full given family display preferred legal primary secondary contact home work billing shipping
  mailing delivery internal`);

/** Arguments that hold a detail, or say who gives or gets it. One that is unknown may do anything. */
export const DETAIL_CARRIERS = words("value to from cc bcc author sender recipient channel template public internal");

/** An argument with one of these words moves the record along, whatever else the tool does. */
export const TRANSITIONS = words("status state stage action transition resolution close resolve approve");

/** Arguments that only hold the fields to set. */
export const CHANGE_WRAPPERS = words("update updates changes patch input");
