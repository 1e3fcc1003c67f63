// The arithmetic of receipts/, for the folders that may import only run/.
export { showGain, showScore } from "../receipts/gain.ts";
