import { randomText } from "../../support/fake-secrets.ts";

/** Texts whose repetition makes a careless scanner backtrack, rescan or recurse. */
export const HOSTILE_UNITS = [
  ..."A a. 0 \\ % %25 \0 [ { \" eyJ eyJ- .eyJ sk- sk-ant- key token= password= a=1& ://a: ://a:@ 1: Q~ :A &amp; xoxb-1 QUFB 41 ghs_1_ SG. key:' password:a. Cookie:a=1; <key>".split(
    " ",
  ),
  "\n",
  " ",
  '"k": "v", ',
  '{"a":',
  '{"a":"\\n",x',
  '["--token",',
  "curl ",
  "mysql ",
  "Bearer ",
  "password ",
  "login a password ",
  "kind: Secret\ndata:\n",
  "-----BEGIN PRIVATE KEY-----",
  "[secret:jwt:00000000]",
  "token is ",
  "\\n\n",
  "pwd=abc123 ",
  "password:\n",
  "name: password ",
  "- name: password\n",
  "password || ",
  "password=a(",
  "password for ",
  "senha ",
  "password,",
  "('password','a'),",
  '["password",[',
  "<tr><td colspan=99 rowspan=99>password",
  "| password | a |\n",
  "a,password\nb\r",
  '"abc" into password ',
  'textbox "password" ',
  "-----END PRIVATE KEY-----\n",
  randomText(1).b64(4096),
  `${randomText(2).alnum(40)} `,
  `token~${randomText(2).alnum(32)}~`,
];

export const repeatTo = (unit, length) => Buffer.alloc(length, unit, "latin1").toString("latin1");

/** Each of these leads a different pattern into a run that goes on for megabytes. */
export const RUN_OPENERS = [
  ...'sk- sk-ant- ya29. eyJhbGciOiJIUzI1NiJ9.eyJ password= ?token= {"password":" {"token":" {"cookie":"a= 41'.split(
    " ",
  ),
  "Bearer ",
  "the token ",
  `the token ${randomText(3).alnum(32)}.`,
  "mysql -p",
  "",
];
