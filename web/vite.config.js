export default {
  base: "./", // the page is served under its token
  build: {
    outDir: "../src/orthoscribe/app/page",
    emptyOutDir: true,
    license: { fileName: "licenses.md" }, // OpenLayers' licence must travel with its code
  },
};
