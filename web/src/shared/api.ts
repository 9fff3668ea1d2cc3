/** Calls to the server, typed by its OpenAPI description. Points are image pixels: x right, y down. */

import type { components, paths } from "../schema";

export type Schemas = components["schemas"];
export type Pixel = [number, number];
export type ImageFacts = Schemas["ImageFacts"];
export type Line = Schemas["Line"];
export type Update = Schemas["Update"];
export type Pointer = Required<Schemas["Pointer"]>;
export type StopReason = Schemas["StopReason"];
export const Mark = { click: 0, link: 1, run: 2 } as const;

type Json<Holder> = Holder extends { content: { "application/json": infer Content } } ? Content : never;
type Routes<Method extends "get" | "post"> = {
  [Path in keyof paths as Path extends `/api/${infer Name}` ? Name : never]: NonNullable<paths[Path][Method]>;
};
type Answer<Operation> = Operation extends { responses: { 200: infer Holder } } ? Json<Holder> : undefined;
type Posts = Routes<"post">;
export type Post = keyof Posts;
export type Body<Name extends Post> = Posts[Name] extends { requestBody: infer Holder } ? Json<Holder> : object;
export type Reply<Name extends Post> = Answer<Posts[Name]>;

export const project = new URLSearchParams(location.search).get("project");
/** A key in the tab's storage for this project alone: another may be served on the same port later. */
export const storageKey = (name: string) => `${name} ${location.pathname}${project ?? 1}`;
const STOPPED =
  "orthoscribe is not running. All that is on the map is saved: start it again, and open the project to go on.";

export class Problem extends Error {
  constructor(
    message: string,
    readonly kind: string,
  ) {
    super(message);
  }
}

export function address(path: string, query: [string, string | number][] = []): string {
  const all = [...query, ...(project ? [["project", project]] : [])];
  return `api/${path}${all.length ? "?" : ""}${new URLSearchParams(all.map((pair) => pair.map(String))).toString()}`;
}

export async function request(url: string, body?: object): Promise<Response> {
  const post = { method: "POST", headers: { "Content-Type": "application/json" }, body: JSON.stringify(body) };
  const response = await fetch(url, body && post).catch(() => undefined);
  document.body.classList.toggle("disconnected", !response || response.status === 403);
  if (!response || response.status === 403) throw new Problem(STOPPED, "Stopped");
  if (response.status >= 500) throw new Error("That failed inside orthoscribe. Its terminal has the details.");
  if (response.ok) return response;
  const { message, kind } = (await response.json()) as Schemas["Problem"];
  throw new Problem(message, kind);
}

export async function get<Name extends keyof Routes<"get">>(name: Name, query: Record<string, string | number> = {}) {
  return (await (await request(address(name, Object.entries(query)))).json()) as Answer<Routes<"get">[Name]>;
}

export async function post<Name extends Post>(name: Name, body: Body<Name>) {
  const response = await request(address(name), body);
  return (response.status === 204 ? undefined : await response.json()) as Reply<Name>;
}
