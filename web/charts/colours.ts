// Mid-tones that can be told apart on both backgrounds, and with most colour blindness.
const PALETTE = ["#3b82d6", "#e0821f", "#2a9d78", "#c765a8", "#8b72dc", "#a89410", "#22a5bd", "#8f7a66"];

export function laneColour(lane: string, lanes: string[]): string {
  return PALETTE[Math.max(0, lanes.indexOf(lane)) % PALETTE.length] ?? "gray";
}
