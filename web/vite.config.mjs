export default {
  // Every address is relative to the <base> that the server adds, so the page works under any proxy's prefix.
  base: "./",
  logLevel: "error",
  // Nothing is inlined, as the content security policy allows no data URL.
  build: {
    outDir: "../dist/web",
    emptyOutDir: true,
    assetsInlineLimit: 0,
    target: ["chrome123", "firefox121", "safari17.5"],
  },
};
