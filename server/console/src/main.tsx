import { QueryClientProvider } from "@tanstack/react-query";
import { createRoot } from "react-dom/client";
import { BrowserRouter } from "react-router";
import { cache } from "./api/cache";
import { App } from "./shell/App";
import { applyStoredTheme } from "./shell/ThemeButton";
import "./styles/index.css";

applyStoredTheme();
createRoot(document.getElementById("root")!).render(
  <QueryClientProvider client={cache}>
    <BrowserRouter>
      <App />
    </BrowserRouter>
  </QueryClientProvider>,
);
