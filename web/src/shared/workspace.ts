import type Map from "ol/Map";
import type { ImageFacts } from "./api";
import type { Connection } from "./connection";
import type { Jobs } from "./jobs";
import type { Preview } from "./preview";
import type { Toolbox } from "./toolbox";

/** What the parts of the page share. */
export interface Workspace {
  image: ImageFacts;
  map: Map;
  /** A transparent map above the other, for what changes with each click. */
  glass: Map;
  connection: Connection;
  jobs: Jobs;
  toolbox: Toolbox;
  /** What the tool in hand would do. It is cleared by each action and each change of tool. */
  preview: Preview;
}
