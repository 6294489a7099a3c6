import { useMutation } from "@tanstack/react-query";
import { CircleAlert, CircleCheck, TriangleAlert } from "lucide-react";
import type { ReactNode } from "react";
import { api, refresh } from "../api.ts";
import { usd } from "../format.ts";
import { listFindings, type ModelReport } from "./findings.ts";
import "./keys.css";

const LOOKS = {
  ok: { Icon: CircleCheck, tone: "good" },
  warning: { Icon: TriangleAlert, tone: "warning" },
  fault: { Icon: CircleAlert, tone: "bad" },
};

/** A bound is rounded up, so that what is shown is still a bound. */
export const describeCost = (maxUsd: number): string =>
  maxUsd === 0 ? "costs nothing" : `costs at most ${usd(Math.ceil(maxUsd * 1e4 - 1e-6) / 1e4)}`;

/** With no `model`, it checks all that are in use. */
export function useModelCheck(maxUsd: number, model?: string) {
  return useMutation({
    mutationFn: () => api("POST /models/check", { body: { model, max_cost_usd: maxUsd } }),
    onError: () => refresh("/models"),
  });
}

export function Findings({ checks }: Pick<ModelReport, "checks">): ReactNode {
  const findings = listFindings(checks);
  if (findings.length === 0) return null;
  return (
    <ul className="plain stack tight findings">
      {findings.map(({ topic, level, sentence, detail }) => {
        const { Icon, tone } = LOOKS[level];
        return (
          <li key={topic} data-tone={tone}>
            <Icon />
            <div className="grow">
              <p>{sentence}</p>
              {detail && <p className="small muted">{detail}</p>}
            </div>
          </li>
        );
      })}
    </ul>
  );
}
