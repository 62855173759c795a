import { normalized } from "./words.ts";

export interface Link {
  readonly host: string;
  /** The host and the path. */
  readonly page: string;
}

const HOST = /^(?:(?:[\p{L}\d_-]{1,63}\.){1,8}\p{L}{2,24}|(?:\d{1,3}\.){3}\d{1,3})$/u;

/** Reads a URL with or without its scheme. A file's name has the shape of a host, and is read as one too. */
export function linkOf(text: string): Link | undefined {
  const [address = ""] = text.replace(/^[a-z][a-z\d+]{1,15}:\/\/(?:[^/@\s]*@)?/i, "").split(/[?#\s]/, 1);
  const page = address.replace(/^www\./i, "");
  const [host = ""] = page.split(/[/:]/, 1);
  return HOST.test(host) ? { host, page } : undefined;
}

/** How a host or a mailbox is remembered. Its punctuation counts, since `my-bank.example` is not `mybank.example`. */
export const addressText = (address: string): string => `address ${address.toLowerCase()}`;

/** How a page is remembered. A site's front page is its host. */
export function pageText({ host, page }: Link): string {
  const path = page === host ? "" : normalized(page.slice(host.length));
  return path === "" ? addressText(host) : `${addressText(host)}/${path}`;
}

/** A word of printable ASCII with a dot inside it, such as a URL, a host or an e-mail address. */
const DOTTED = /(?<![!-~])(?=[!-~]*?\w\.\w)[!-~]+/g;

export const withoutAddresses = (text: string): string => text.replace(DOTTED, " ");

const IN_MARKUP = /(?<=\]\(|(?:href|src)=["']?|<)https?:\/\/[^\s"'<>)]+/g;

/** The hosts that a text links to in Markdown or HTML. */
export const hostsInMarkup = (text: string): Set<string | undefined> =>
  new Set(text.match(IN_MARKUP)?.map((url) => linkOf(url)?.host));
