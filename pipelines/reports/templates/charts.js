const config = {
  responsive: true,
  displaylogo: false,
  modeBarButtons: [["zoom2d", "pan2d", "resetScale2d", "toImage"]],
};
const PAPER_PX = 680;
const HARMONICS = [1, 2, 3, 4, 5, 6, 7, 8, 9, 10];
const SIDEBANDS = [-4, -3, -2, -1, 0, 1, 2, 3, 4];
const charts = () => document.querySelectorAll(".chart");

async function draw(chart) {
  const { data, layout } = JSON.parse(chart.nextElementSibling.textContent);
  const { height, ...rest } = layout; // as the box's own, it outlasts a change of width
  if (height) chart.style.height = `${height}px`;
  await Plotly.newPlot(chart, data, rest, config);
  const cursors = chart.parentElement.querySelector(".cursors");
  if (cursors) addCursors(chart, cursors);
  if ("leadsTo" in chart.dataset) {
    chart.on("plotly_click", ({ points: [{ customdata, data }] }) => {
      const id = customdata ?? data.uid;
      if (id) location.assign(chart.dataset.leadsTo + encodeURIComponent(id));
    });
  }
  if ("refines" in chart.dataset) chart.on("plotly_relayout", refine);
}

function addCursors(chart, controls) {
  const [cursor, family, spacing] = controls.querySelectorAll("input, select");
  const own = chart.layout.shapes ?? [];
  function show() {
    const at = cursor.valueAsNumber;
    const places = family.value === "harmonics"
      ? HARMONICS.map((n) => [n * at, `${n}×`])
      : SIDEBANDS.map((n) => [at + (n && n * spacing.valueAsNumber), n > 0 ? `+${n}` : `${n}`]);
    const [first, last] = chart.layout.xaxis.range;
    const shapes = places.filter(([x]) => x > 0).map(([x, text]) => ({
      type: "line", name: "cursor", x0: x, x1: x, yref: "paper", y0: 0, y1: 0.94,
      line: { color: "#0e8c96", width: 1, dash: "dash" },
      label: { text, textposition: "end", textangle: 0, yanchor: "bottom", font: { size: 10 } },
    }));
    // A cursor beyond the spectrum's end would otherwise stretch the axis.
    Plotly.relayout(chart, { shapes: [...own, ...shapes], "xaxis.range": [first, last] });
  }
  controls.addEventListener("input", show);
  chart.on("plotly_click", ({ points: [{ x }] }) => {
    cursor.value = Number(x.toPrecision(6));
    show();
  });
}

// The server has every reading, so a period that is zoomed into is asked for anew.
async function refine(change) {
  const address = new URL(location);
  if (change["xaxis.range[0]"]) {
    address.searchParams.set("start", change["xaxis.range[0]"].slice(0, 19));
    address.searchParams.set("end", change["xaxis.range[1]"].slice(0, 19));
  } else if (change["xaxis.autorange"]) {
    ["start", "end"].forEach((name) => address.searchParams.delete(name));
  } else return;
  history.replaceState(null, "", address);
  const html = await (await fetch(address)).text();
  if (address.href !== location.href) return; // a later zoom has overtaken it
  const [old, top] = [charts(), scrollY];
  const page = new DOMParser().parseFromString(html, "text/html");
  document.querySelector("main").replaceWith(page.querySelector("main"));
  old.forEach((chart) => Plotly.purge(chart));
  charts().forEach(draw);
  scrollTo(0, top);
}

charts().forEach(draw);
// A chart keeps its width on paper unless it is drawn again.
addEventListener("beforeprint", () => charts().forEach((c) => Plotly.relayout(c, { width: PAPER_PX })));
addEventListener("afterprint", () => charts().forEach((c) => Plotly.relayout(c, { width: null })));
