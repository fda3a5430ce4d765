import js from "@eslint/js";

export default [
  js.configs.recommended,
  // The type checker knows every global, and reports the undefined ones.
  { rules: { "no-undef": "off", "eqeqeq": "error", "prefer-const": "error", "no-eval": "error" } },
  {
    // The page's files are joined into one script, so a name that one defines is used in another.
    files: ["**/report/script/*.js"],
    languageOptions: { sourceType: "script" },
    rules: {
      "no-unused-vars": ["error", { vars: "local" }],
      "no-restricted-properties": ["error", ...["innerHTML", "outerHTML", "insertAdjacentHTML"].map((property) => ({ property }))],
    },
  },
];
