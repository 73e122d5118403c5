"use strict";

const js = require("@eslint/js");

// Unknown names are left to tsc, which knows the browser's and Node's.
module.exports = [{ ignores: ["target/"] }, js.configs.recommended, { rules: { "no-undef": "off" } }];
