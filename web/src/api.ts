/** The server's messages, as orthoscribe/app/messages.py has them. Points are image pixels: x right, y down. */

export type Pixel = [number, number];
export type StopReason = "unsure" | "changed" | "lost" | "dead_end" | "t_junction" | "junction" | "edge" | "far";
export const Mark = { click: 0, link: 1, run: 2 } as const;

export interface ImageFacts {
  name: string;
  project: string;
  width: number;
  height: number;
  tile: number;
  coarsest: number;
  whole_view: boolean;
  unit: "m" | "px" | "map units";
  pixel_width: number;
  crs: string | null;
  tolerance: number;
  notes: string[];
  first_click: Pixel | null;
}

export interface Line {
  number: number;
  points: Pixel[];
  marks: number[];
  finished: boolean;
}

export interface Update {
  revision: number;
  whole: boolean;
  lines: Line[];
  removed: number[];
  active: number | null;
  stop_reason: StopReason | null;
  can_undo: boolean;
  can_redo: boolean;
  clicks: number;
  count: number;
  length: number;
}

export interface Pointer {
  point: Pixel;
  reach: number;
  straight: boolean;
}

export interface Hover {
  revision: number;
  kind: "start" | "resume" | "extend" | "cut";
  point: Pixel;
  added: Pixel[];
  dropped: Pixel[];
  line: number | null;
}

export interface Proposal {
  points: Pixel[];
  confidence: number;
  side_road: boolean;
}

export interface Offer {
  revision: number;
  too_wide: boolean;
  roads: Proposal[];
}

const STOPPED = "orthoscribe is not running. All that is shown is saved: open the project again to go on.";

export async function request(path: string, body?: object): Promise<Response> {
  const post = { method: "POST", headers: { "Content-Type": "application/json" }, body: JSON.stringify(body) };
  const response = await fetch(`api/${path}`, body && post).catch(() => undefined);
  if (!response || response.status === 403) throw new Error(STOPPED);
  if (response.status >= 500) throw new Error("That failed inside orthoscribe. Its terminal has the details.");
  if (!response.ok) throw new Error(((await response.json()) as { message: string }).message);
  return response;
}

export async function ask<Answer>(path: string, body?: object): Promise<Answer> {
  return (await (await request(path, body)).json()) as Answer;
}
