// The TextMate grammar, in the engine that VS Code uses.
"use strict";

const assert = require("node:assert/strict");
const { readFileSync } = require("node:fs");
const { test } = require("node:test");
const oniguruma = require("vscode-oniguruma");
const textmate = require("vscode-textmate");

/** @param {string} text @returns {Promise<Record<string, string>>} The first word of each piece's scope. */
async function scopes(text) {
  await oniguruma.loadWASM(readFileSync(require.resolve("vscode-oniguruma/release/onig.wasm")));
  const path = `${__dirname}/../../editors/vscode/tcsp.tmLanguage.json`;
  const registry = new textmate.Registry({
    onigLib: Promise.resolve(oniguruma),
    loadGrammar: async () => textmate.parseRawGrammar(readFileSync(path, "utf8"), path),
  });
  const tokens = (await registry.loadGrammar("source.tcsp"))?.tokenizeLine(text, textmate.INITIAL).tokens ?? [];
  return Object.fromEntries(tokens.map((token) => [text.slice(token.startIndex, token.endIndex).trim(), token.scopes.at(-1)?.split(".")[0] ?? ""]));
}

/** @type {[string, Record<string, string>][]} */
const CASES = [
  ["Spec(n') = input ->[0, 2.5ms] c.1.5 -> STOP -- why", { Spec: "entity", "n'": "variable", input: "variable", "->": "keyword", "2.5ms": "constant", 5: "constant", STOP: "support", "-- why": "comment" }],
  ["output channel ring within 50ms", { "output channel": "storage", ring: "variable", within: "keyword", "50ms": "constant" }],
  ["assert iffy [IOCO= Q {- a {- b -} c -} :[deadlock free [F]]", { iffy: "variable", "[IOCO=": "keyword", c: "comment", ":[deadlock free [F]]": "keyword" }],
  ["x = \"a -- b\" ^ <'c'>", { "a -- b": "string", "'c'": "string" }],
];

for (const [line, expected] of CASES) {
  test(line, async () => {
    const found = await scopes(line);
    assert.deepEqual(Object.fromEntries(Object.keys(expected).map((piece) => [piece, found[piece]])), expected);
  });
}
