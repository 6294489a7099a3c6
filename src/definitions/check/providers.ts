import type { Report } from "../parse/source.ts";
import { CLOUDS, PLACE_SETTINGS } from "../providers/clouds.ts";
import { findProvider, SCRIPTED } from "../providers/providers.ts";
import type { ProjectDefinition } from "../schemas/project.ts";

export function checkProviders(project: ProjectDefinition, report: Report): void {
  for (const [name, declared] of Object.entries(project.providers ?? {})) {
    const path = ["providers", name];
    const type = findProvider(name, project, {})?.type;
    const misplaced = Object.entries(CLOUDS).flatMap(([cloud, { settings }]) =>
      PLACE_SETTINGS.filter((key) => declared[key] && settings[key] && cloud !== type).map((key) => ({ cloud, key })),
    );
    for (const { cloud, key } of misplaced) {
      const cause = `Only a provider of type ${cloud} has a ${key}.`;
      report.error([...path, key], cause, `Write \`type: ${cloud}\`, or remove ${key}.`);
    }
    // Models that a program supplies need no address, and may still be marked free.
    const isOnlyFree = Object.keys(declared).join() === "free";
    if (name === SCRIPTED) report.error(path, `The name "${name}" is taken.`, "Choose another.");
    else if (!type && misplaced.length === 0 && !isOnlyFree) {
      report.error(path, `The provider "${name}" has no address.`, "Add its base_url.");
    }
  }
}
