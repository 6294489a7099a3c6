import { type ReactNode, useLayoutEffect, useRef } from "react";
import { Link } from "wouter";
import { isUnreadableLabel } from "../../../src/definitions/compile/slots.ts";
import type { Obstacle } from "../../../src/engine/run-obstacles.ts";
import { path, refresh } from "../api.ts";
import { KeyButton } from "../keys/key-button.tsx";
import { useMe } from "../session.ts";
import { Note, renderCode } from "../ui/states.tsx";
import type { RunObstacles } from "./use-obstacles.ts";

/** A button for each key, or whom to ask. */
export function KeyButtons({ keys, onSaved }: { keys: string[]; onSaved(): void }): ReactNode {
  // The buttons go away once their keys are set, and the focus must not go with them.
  const row = useRef<HTMLDivElement>(null);
  useLayoutEffect(() => {
    const element = row.current;
    return () => {
      if (element?.contains(document.activeElement)) element.closest("main")?.focus({ preventScroll: true });
    };
  }, []);
  if (!useMe().isAdmin) return " Ask an admin to add it.";
  return (
    <div className="row" ref={row} style={{ marginTop: 6 }}>
      {keys.map((key) => (
        <KeyButton key={key} name={key.split(" ")[0] as string} onSaved={onSaved} />
      ))}
    </div>
  );
}

export function describeKeys(keys: string[]): string {
  const names = `the key${keys.length > 1 ? "s" : ""} ${keys.join(", ")}`;
  return keys.some(isUnreadableLabel) ? `${names}, which cannot be read here` : names;
}

function Cause({ obstacle, isAtWork }: { obstacle: Obstacle; isAtWork: boolean }): ReactNode {
  const lead = isAtWork ? "The run waits for" : "To go on, the run needs";
  switch (obstacle.kind) {
    case "keys":
      return (
        <>
          <strong>
            {lead} {describeKeys(obstacle.keys)}.
          </strong>
          {isAtWork && " It then goes on by itself."}
          <KeyButtons keys={obstacle.keys} onSaved={() => refresh("/runs")} />
        </>
      );
    case "queue":
      if (!obstacle.ahead) return "The run is in the queue. It goes on when a worker has room.";
      return (
        <>
          The run waits for <Link href={path`/runs/${obstacle.ahead}`}>an earlier request</Link> in its conversation.
        </>
      );
    case "worker":
      return (
        <>
          <strong>The run waits for a worker.</strong> No process has taken it up. Check that one is running, and see
          its log.
        </>
      );
    case "files":
      return (
        <>
          <strong>{lead} the project's files to be mended.</strong>
          {`\n${obstacle.message}\n`}
          <Link href="/catalog">See the files' problems</Link>
        </>
      );
    case "program":
      return (
        <>
          <strong>{lead} the program that started it.</strong> {obstacle.message}
        </>
      );
    case "workspaces":
      return (
        <>
          <strong>{lead} files that another machine has.</strong> {obstacle.message} Start a worker there, or resume it
          without them.
        </>
      );
    case "setup":
      return (
        <>
          <strong>{lead} its setup to be mended.</strong> {renderCode(obstacle.message)}{" "}
          <Link href="/keys">Check the keys and models</Link>
        </>
      );
  }
}

/** What a run waits for, other than a person or a limit, with the action that ends the wait. */
export function ObstacleNotes({ found }: { found: RunObstacles | undefined }): ReactNode {
  return found?.obstacles.map((obstacle) => (
    <Note key={obstacle.kind} tone={obstacle.kind === "queue" ? "neutral" : "warning"}>
      <Cause obstacle={obstacle} isAtWork={found.status === "working"} />
    </Note>
  ));
}
