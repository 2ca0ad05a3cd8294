// The controls of a replay, which move one seat or two along their timeline. The data comes from
// replays/page_data.py.

const MILLISECONDS_A_STEP = 550;

class Replay {
  constructor(root, { games, draw, reveal, drawsAreDecisions }) {
    root.append(fromTemplate("controls"));
    for (const name of ["controls", "previous", "play", "next", "slider", "skip", "reveal", "part", "marks", "seats"])
      this[name] = root.querySelector(`.${name}`);
    this.root = Object.assign(root, { tabIndex: 0 });
    this.timeline = new Timeline(games, drawsAreDecisions);
    this.players = games.map((game, seat) => new Seat(game, draw, (played) => this.jump(this.timeline.stopAt(this.stops, seat, played), seat)));
    this.seats.append(...this.players.map((seat) => seat.root));
    root.classList.toggle("pair", games.length > 1);
    this.partings = this.timeline.partings;
    Object.assign(this.part, { hidden: games.length < 2, disabled: !this.partings.length });
    this.nextMistake = root.querySelector(".next-mistake");
    this.nextMistake.hidden = !games.some(({ review }) => review);
    this.reveal.checked = Boolean(reveal);
    this.skip.checked = !drawsAreDecisions;
    this.listen();
    this.findStops(0);
  }

  listen() {
    this.previous.onclick = () => this.go(this.stopAhead(-1));
    this.next.onclick = () => this.go(this.stopAhead(1));
    this.play.onclick = () => this.setPlaying(!this.timer);
    this.slider.oninput = () => this.go(this.stops[this.slider.valueAsNumber]);
    this.part.onclick = () => this.jump(this.partings.find((step) => step > this.step) ?? this.partings[0], 0);
    this.nextMistake.onclick = () => this.goToMistake();
    this.reveal.onchange = () => this.show(this.step);
    this.skip.onchange = () => this.findStops(this.step);
    // After a click with the mouse, the focus leaves the control, so that space plays or pauses
    // and does not press the control again. A click from the keyboard has a `detail` of 0.
    this.root.onclick = (event) => event.detail && this.root.focus({ preventScroll: true });
    const listener = "wholePage" in this.root.dataset ? document : this.root;
    listener.addEventListener("keydown", (event) => this.onKey(event));
  }

  onKey(event) {
    if (event.altKey || event.ctrlKey || event.metaKey) return;
    const steps = { ArrowLeft: this.stopAhead(-1), ArrowRight: this.stopAhead(1), Home: 0, End: this.stops.at(-1) };
    if (event.key in steps) this.go(steps[event.key]);
    else if (event.key.toLowerCase() === "m") this.goToMistake();
    else if (event.key === " " && !event.target.matches("[type=checkbox], button, summary")) this.setPlaying(!this.timer);
    else return;
    event.preventDefault();
  }

  findStops(here) {
    this.stops = this.timeline.stops(this.skip.checked, here);
    this.slider.max = this.stops.length - 1;
    this.markMistakes();
    this.show(here);
  }

  // Lists the mistakes of all the games in the order of the timeline, and marks them along the slider.
  markMistakes() {
    const placed = (game, seat) => mistakesOf(game).map((mistake) => ({ ...mistake, seat, step: this.timeline.stopAt(this.stops, seat, mistake.played) }));
    this.mistakes = this.timeline.games.flatMap(placed).sort((one, other) => one.step - other.step);
    Object.assign(this.nextMistake, { disabled: !this.mistakes.length, textContent: this.mistakes.length ? "Next mistake" : "No mistakes" });
    this.marks.replaceChildren(...this.mistakes.map(({ step, seat, label, played, cost }) => {
      const mark = element("button", `${label} ${seat ? "second" : ""}`, SIGNS[label]);
      setProperties(mark, { "--share": `${(100 * this.stops.indexOf(step)) / Math.max(this.stops.length - 1, 1)}%` });
      return Object.assign(mark, { tabIndex: -1, title: `Move ${played + 1}: ${label}, ${cost}`, onclick: () => this.jump(step, seat) });
    }));
  }

  // After the last mistake comes the first again.
  goToMistake() {
    const mistake = this.mistakes.find(({ step }) => step > this.step) ?? this.mistakes[0];
    if (mistake) this.jump(mistake.step, mistake.seat);
  }

  stopAhead(count) {
    return this.stops[this.stops.indexOf(this.step) + count] ?? this.step;
  }

  partingInWords() {
    const count = this.partings.length, here = this.partings.indexOf(this.step);
    if (here < 0) return count ? "Go to where they part" : "They never part";
    return count > 1 ? `They part here (${here + 1} of ${count})` : "They part here";
  }

  // Goes to a step that may be far away, and brings a seat's board into view below the controls.
  jump(step, seat) {
    this.go(step);
    this.players[seat].scrollToBoard(this.controls.offsetHeight);
  }

  go(step) {
    this.setPlaying(false);
    this.show(step);
  }

  setPlaying(playing) {
    clearInterval(this.timer);
    this.timer = playing && setInterval(() => this.show(this.stopAhead(1)), MILLISECONDS_A_STEP);
    this.root.classList.toggle("playing", playing);
    this.play.ariaLabel = playing ? "Pause" : "Play";
    if (playing) this.show(this.step < this.stops.at(-1) ? this.stopAhead(1) : 0);
  }

  show(step) {
    this.root.classList.toggle("gliding", "step" in this && [-1, 0, 1].some((count) => this.stopAhead(count) === step));
    this.step = step;
    this.slider.value = this.stops.indexOf(step);
    this.part.textContent = this.partingInWords();
    const later = this.stops.filter((stop) => stop > step).map((stop) => this.timeline.steps[stop]);
    for (const [seat, played] of this.timeline.steps[step].entries()) {
      const nextPlayed = later.find((counts) => counts[seat] > played)?.[seat] ?? played;
      const parting = this.partings.includes(step) ? this.timeline.decisionAt(step, seat) : undefined;
      this.players[seat].show(played, nextPlayed, this.reveal.checked, parting);
    }
    if (!later.length) this.setPlaying(false);
  }
}

for (const root of document.querySelectorAll(".replay")) new Replay(root, JSON.parse(root.firstElementChild.textContent));

// In a notebook, the page sits in an iframe, which should be as tall as the page.
if (window.frameElement) {
  document.body.classList.add("framed");
  const fit = () => (window.frameElement.style.height = `${document.body.offsetHeight + 1}px`);
  new ResizeObserver(fit).observe(document.body);
}
