// The schemas of receipts/ that the API's own are made from.
export { Comparison, ObjectId, Predicate } from "../receipts/statement.ts";
