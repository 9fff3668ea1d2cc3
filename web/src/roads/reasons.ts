import type { StopReason } from "../shared/api";

const ASKS = "#ffab40";
const DONE = "#8fd3ff";

/** Why a run stopped: a word for the map, and what to do about it. */
export const REASONS: Record<StopReason, { label: string; advice: string; color: string }> = {
  unsure: { label: "Unsure", advice: "Click farther along the road, or press Enter to finish.", color: ASKS },
  changed: { label: "Surface changed", advice: "Click farther along the road to teach it.", color: ASKS },
  lost: { label: "No road ahead", advice: "Click farther along the road, or press Enter to finish.", color: ASKS },
  far: { label: "Paused", advice: "That was a long run: check it, then click ahead to go on.", color: ASKS },
  dead_end: { label: "Dead end", advice: "Press Enter to finish, or click ahead if the road goes on.", color: DONE },
  t_junction: { label: "Junction", advice: "Press Enter to finish, or click along the road to turn.", color: DONE },
  junction: { label: "Joined a line", advice: "Press Enter to finish, or click beyond it to cross.", color: DONE },
  edge: { label: "Edge of the image", advice: "Press Enter to finish.", color: DONE },
};
