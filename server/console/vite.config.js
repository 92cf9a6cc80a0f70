import { readFileSync } from "node:fs";
import react from "@vitejs/plugin-react";
import { defineConfig } from "vite";

/** `build.license` lists scripts only. */
const fontLicense = {
  name: "font-license",
  generateBundle() {
    const source = readFileSync("node_modules/@fontsource-variable/inter/LICENSE");
    this.emitFile({ type: "asset", fileName: "assets/inter-license.txt", source });
  },
};

export default defineConfig({
  plugins: [react(), fontLicense],
  // The server puts each response's nonce in its place.
  html: { cspNonce: "__NONCE__" },
  // The content policy allows no fonts from `data:`.
  build: { assetsInlineLimit: 0, license: { fileName: "assets/licenses.txt" }, reportCompressedSize: false },
  server: { proxy: { "/api/": { target: process.env.EDDY_URL ?? "http://127.0.0.1:7370" } } },
});
