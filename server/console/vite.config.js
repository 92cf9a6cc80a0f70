import react from "@vitejs/plugin-react";
import { defineConfig } from "vite";

export default defineConfig({
  plugins: [react()],
  // The server puts each response's nonce in its place.
  html: { cspNonce: "__NONCE__" },
  // The content policy allows no fonts from `data:`.
  build: { assetsInlineLimit: 0, license: { fileName: "assets/licenses.txt" }, reportCompressedSize: false },
  server: { proxy: { "/api/": { target: process.env.EDDY_URL ?? "http://127.0.0.1:7370" } } },
});
