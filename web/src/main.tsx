import "./styles/tokens.css";
import "./styles/base.css";
import "./styles/controls.css";
import { QueryClientProvider } from "@tanstack/react-query";
import { createRoot } from "react-dom/client";
import { Router } from "wouter";
import { queries } from "./api.ts";
import { Shell } from "./shell/shell.tsx";
import { SignedIn } from "./shell/sign-in.tsx";
import { applyTheme } from "./shell/theme.tsx";
import { ignoreRepeatedPresses } from "./ui/repeated-presses.ts";

applyTheme();
ignoreRepeatedPresses();
createRoot(document.getElementById("root") as HTMLElement).render(
  <QueryClientProvider client={queries}>
    <Router base={new URL(document.baseURI).pathname.replace(/\/$/, "")}>
      <SignedIn>
        <Shell />
      </SignedIn>
    </Router>
  </QueryClientProvider>,
);
