// The script of `pfc report --format html`.
import { drawChart } from "./chart.ts";

const box = document.getElementById("chart");
if (box?.dataset.chart) drawChart(box, JSON.parse(box.dataset.chart));
