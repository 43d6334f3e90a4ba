const globals = require("globals");

module.exports = [
  { ignores: ["**/page/codemirror.js", "js/wasm"] },
  require("@eslint/js").configs.recommended,
  { languageOptions: { globals: globals.browser } },
  { files: ["js/tests/**", "js/**/node.js"], languageOptions: { globals: globals.node } },
];
