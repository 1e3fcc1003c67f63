import { createPublicKey, generateKeyPairSync, type KeyObject, sign } from "node:crypto";
import type * as z from "zod";
import { sha256 } from "../platform/sha256.ts";
import { fingerprint, PAYLOAD_TYPE, signedBytes } from "./envelope.ts";
import { POLICY_TYPE, Predicate, RECEIPT_TYPE, SignedPolicy, STATEMENT_TYPE } from "./statement.ts";

export interface Sealed {
  id: string;
  file: string;
}

export function newKeyPair(): { publicKey: string; privateKey: string } {
  return generateKeyPairSync("ed25519", {
    publicKeyEncoding: { type: "spki", format: "pem" },
    privateKeyEncoding: { type: "pkcs8", format: "pem" },
  });
}

function seal(key: KeyObject, tree: string, predicateType: string, predicate: object, schema: z.ZodType): Sealed {
  const subject = [{ name: "tree", digest: { gitTree: tree } }];
  const payload = Buffer.from(JSON.stringify({ _type: STATEMENT_TYPE, subject, predicateType, predicate }));
  // The ledger is never rewritten, so nothing may be signed that cannot be read back.
  schema.parse(predicate);
  const signature = {
    keyid: fingerprint(createPublicKey(key)),
    sig: sign(null, signedBytes(payload), key).toString("base64"),
  };
  const envelope = { payloadType: PAYLOAD_TYPE, payload: payload.toString("base64"), signatures: [signature] };
  return { id: sha256(payload), file: `${JSON.stringify(envelope, null, 2)}\n` };
}

export function signReceipt(key: KeyObject, tree: string, predicate: Predicate): Sealed {
  return seal(key, tree, RECEIPT_TYPE, predicate, Predicate);
}

export function signPolicy(key: KeyObject, signed: SignedPolicy): Sealed {
  return seal(key, signed.baseline.tree, POLICY_TYPE, signed, SignedPolicy);
}
