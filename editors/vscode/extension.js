// Starts `tcsp lsp`, which does all the work.
"use strict";

const { workspace } = require("vscode");
const { LanguageClient } = require("vscode-languageclient/node");

/** @param {import("vscode").ExtensionContext} context */
exports.activate = async (context) => {
  const [command, ...args] = workspace.getConfiguration("tcsp").get("command", ["tcsp", "lsp"]);
  const documentSelector = ["file", "untitled"].map((scheme) => ({ scheme, language: "tcsp" }));
  const client = new LanguageClient("tcsp", "tcsp", { command, args }, { documentSelector });
  context.subscriptions.push(client);
  await client.start();
};
