import type { ProviderType } from "../schemas/project.ts";

export type CloudType = Extract<ProviderType, "azure" | "bedrock" | "vertex">;

/** The settings that say where in a cloud the models are. */
export const PLACE_SETTINGS = ["region", "project", "location"] as const;
export type Place = Partial<Record<(typeof PLACE_SETTINGS)[number] | "base_url", string>>;

interface Cloud {
  keyEnv: string;
  /** The secrets with which its SDK signs in. */
  secretEnvs: string[];
  /** The settings that it takes, each with the variables that stand in for it. */
  settings: { [Setting in keyof Place]: [string, ...string[]] };
  /** Gives the setting that it cannot do without, if there is one. */
  requires(place: Place, hasKey: boolean): keyof Place | undefined;
  /** Its address when there is no `base_url`. */
  address?(place: Place): string;
}

/** How each cloud is set up. `models/clouds/routes.ts` says how it is called. */
export const CLOUDS: Record<CloudType, Cloud> = {
  azure: {
    keyEnv: "AZURE_OPENAI_API_KEY",
    secretEnvs: ["AZURE_CLIENT_SECRET", "AZURE_CLIENT_CERTIFICATE_PASSWORD", "AZURE_PASSWORD", "IDENTITY_HEADER"],
    settings: { base_url: ["AZURE_OPENAI_ENDPOINT"] },
    requires: () => "base_url",
  },
  bedrock: {
    keyEnv: "AWS_BEARER_TOKEN_BEDROCK",
    secretEnvs: ["AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN", "AWS_CONTAINER_AUTHORIZATION_TOKEN"],
    settings: { region: ["AWS_REGION", "AWS_DEFAULT_REGION"] },
    // A token is signed for one region.
    requires: ({ base_url }, hasKey) => (base_url && hasKey ? undefined : "region"),
    address: ({ region }) => `https://bedrock-runtime.${region}.amazonaws.com`,
  },
  vertex: {
    keyEnv: "GOOGLE_VERTEX_API_KEY",
    secretEnvs: [],
    settings: { project: ["GOOGLE_CLOUD_PROJECT"], location: ["GOOGLE_CLOUD_LOCATION"] },
    // A key belongs to a project, but one that is used without it is served from anywhere.
    requires: ({ location = "global" }, hasKey) => (hasKey && location === "global" ? undefined : "project"),
    address({ location = "global" }) {
      if (location === "global") return "https://aiplatform.googleapis.com";
      const isMultiRegion = location === "us" || location === "eu";
      return `https://${isMultiRegion ? `aiplatform.${location}.rep` : `${location}-aiplatform`}.googleapis.com`;
    },
  },
};

export const isCloud = (type: string): type is CloudType => Object.hasOwn(CLOUDS, type);

const AZURE_HOST =
  /\.((openai|cognitiveservices|services\.ai)\.azure\.(com|us|cn)|api\.cognitive\.microsoft\.(com|us))$/;

export const isAzureHost = (url: string): boolean => AZURE_HOST.test(URL.parse(url)?.hostname ?? "");

/** The address of an Azure resource with no path, as the portal shows it. No API is served there. */
export const isAzureResource = (url: string): boolean => isAzureHost(url) && URL.parse(url)?.pathname === "/";
