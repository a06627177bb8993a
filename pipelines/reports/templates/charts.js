const charts = document.querySelectorAll(".chart");
const config = {
  responsive: true,
  displaylogo: false,
  modeBarButtons: [["zoom2d", "pan2d", "resetScale2d", "toImage"]],
};
for (const chart of charts) {
  Plotly.newPlot(chart, { ...JSON.parse(chart.nextElementSibling.textContent), config });
}
// A chart keeps its width on paper unless it is drawn again.
const PAPER_PX = 680;
addEventListener("beforeprint", () => charts.forEach((c) => Plotly.relayout(c, { width: PAPER_PX })));
addEventListener("afterprint", () => charts.forEach((c) => Plotly.relayout(c, { width: null })));
