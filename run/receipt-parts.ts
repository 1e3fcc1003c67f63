// The schemas of receipts/ that the API's own are made from.
export { ObjectId, Predicate } from "../receipts/statement.ts";
