import type Map from "ol/Map";
import type VectorSource from "ol/source/Vector";
import type { ImageFacts } from "./api";
import type { Connection } from "./connection";
import type { Jobs } from "./jobs";
import type { Toolbox } from "./toolbox";

/** What the parts of the page share. */
export interface Workspace {
  image: ImageFacts;
  map: Map;
  /** A transparent map above the other, for what follows the pointer. */
  glass: Map;
  connection: Connection;
  jobs: Jobs;
  toolbox: Toolbox;
  /** What the tool in hand would do. It is cleared by each action and each change of tool. */
  preview: VectorSource;
}
