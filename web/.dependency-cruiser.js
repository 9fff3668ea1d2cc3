export default {
  forbidden: [
    { name: "no-cycles", severity: "error", from: {}, to: { circular: true } },
    {
      name: "folders-import-only-shared",
      comment: "Only main.ts and editor.ts put the modes together.",
      severity: "error",
      from: { path: "^src/([^/]+)/" },
      to: { path: "^src/", pathNot: "^src/($1/|shared/|schema)" },
    },
  ],
  options: {
    includeOnly: "^src/",
    tsPreCompilationDeps: true, // imports of types count too
  },
};
