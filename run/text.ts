// The text helpers of platform/, for the folders that may import only run/.
export { clip, count, listSome, oneLine, printable, short } from "../platform/text.ts";
