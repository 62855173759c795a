// There is no end to the verbs that write, so a tool with none that we know is judged by how it is called and answers.
import { fieldName } from "../../calls/fields/field-names.ts";
import type { Call } from "../../calls/model/call.ts";
import * as vocabulary from "../../calls/fields/vocabulary.ts";
import { isJsonObject, type Json, type JsonObject } from "../../base/json/json.ts";
import type { ToolContract } from "../../sdk/tools/contracts.ts";
import { ownWordsOf } from "../../calls/profile/verbs.ts";

const MAX_ACKNOWLEDGEMENT_LENGTH = 200;

/** A call of a tool whose name has no known verb. */
interface Clues {
  readonly words: readonly string[];
  readonly args: JsonObject;
  readonly result: Json | undefined;
}

/** It is handed a status, and reports that status. */
const echoesStatus = ({ args, result }: Clues): boolean =>
  isJsonObject(result) && Object.keys(args).some((key) => /(?:status|state)$/i.test(key) && args[key] === result[key]);

const isJustified = ({ args }: Clues): boolean =>
  Object.keys(args).some((written) => vocabulary.WRITE_ARGUMENTS.has(fieldName(written).key));

/** `host_quarantine` answers `quarantined`, as a value or a key. */
function reportsItsVerb({ words, args, result }: Clues): boolean {
  if (!isJsonObject(result)) return false;
  // "Claimed" from `claim_progress` says nothing: there the word is the record.
  const verbs = words.filter((word) => !isGiven(word, args));
  return Object.entries(result).some(([written, value]) => {
    const said = value === true ? written : value;
    if (typeof said !== "string" || !/^[a-z]{3,30}ed$/i.test(said)) return false;
    return verbs.some((verb) => participlesOf(verb).includes(said.toLowerCase()));
  });
}

const participlesOf = (verb: string): string[] => [
  `${verb}ed`,
  `${verb}d`,
  `${verb}${verb.at(-1)}ed`,
  `${verb.slice(0, -1)}ied`,
];

/** It names a record, and returns no data: a reader would have no purpose. */
function onlyAcknowledges({ words, args, result }: Clues): boolean {
  const namesRecord = (written: string): boolean => fieldName(written).role === "id" || words.includes(written);
  const isData = (value: Json | undefined, written: string): boolean => {
    if (value === undefined || value === null || value === args[written]) return false;
    if (Array.isArray(value)) return true;
    if (isJsonObject(value)) return Object.keys(value).some((key) => isData(value[key], key));
    const { role, words: keyWords } = fieldName(written);
    // `order_eta` is named for its `eta_date`, and `order_total` for a bare number.
    const isNamedFor = role !== "id" && keyWords.includes(words.at(-1) ?? "") && !isGiven(words.at(-1) ?? "", args);
    if (isNamedFor || (written === "" && typeof value === "number")) return true;
    if (typeof value === "string" && value.length > MAX_ACKNOWLEDGEMENT_LENGTH) return true;
    if (typeof value === "string" && vocabulary.ACKNOWLEDGEMENTS.has(value.toLowerCase())) return false;
    return role === "specific" || role === "generic";
  };
  return Object.keys(args).some(namesRecord) && !isData(result, "");
}

/** Whether an argument identifies a record of this kind. */
const isGiven = (noun: string, args: JsonObject): boolean =>
  Object.keys(args).some((written) => {
    const { key, words, role } = fieldName(written);
    return key === noun || (role === "id" && words.at(-2) === noun);
  });

const isNamedAsReader = (words: readonly string[], last = words.at(-1) ?? ""): boolean =>
  vocabulary.LOOKING_VERBS.has(words[0] ?? "") ||
  vocabulary.READ_ENDINGS.has(last) ||
  vocabulary.DATA_ENDINGS.has(last);

export function showsSignsOfWriting(call: Call, { fields, timestamp, horizon }: ToolContract): boolean {
  if (!isJsonObject(call.arguments)) return false;
  const clues = { words: ownWordsOf(call.name), args: call.arguments, result: call.result };
  if (echoesStatus(clues)) return true;
  if (isNamedAsReader(clues.words)) return false;
  if (isJustified(clues) || reportsItsVerb(clues)) return true;
  // A contract that describes the tool's data outweighs the weakest sign.
  return (fields ?? timestamp ?? horizon) === undefined && onlyAcknowledges(clues);
}
