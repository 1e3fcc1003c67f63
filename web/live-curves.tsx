import type { JSX } from "preact";
import type { View } from "../api/view-routes.ts";
import type { CurvePair } from "../run/views/charts/curves.ts";
import { CurvesCard } from "./charts/curves.tsx";
import { useData } from "./server.ts";

/** The curves `of` a pull request, a lane or an evaluation, which grow while it is being measured. */
export function LiveCurves({ view, of, title }: { view: View; of: string; title?: string }): JSX.Element {
  const { data } = useData<CurvePair>(`/view/${of}/curves`, JSON.stringify([view.seq, view.status.evaluations]));
  return <CurvesCard curves={data} title={title} />;
}
