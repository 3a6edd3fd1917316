// Intersections' names on the map: as many as have room, where the streets have no names.

const MOST_IN_VIEW = 400; // with more, none would have room
const SIDES = [
  [1, 0],
  [-1, 0],
  [0, -1],
  [0, 1],
];

/** Returns how many it has drawn. */
export function drawNames({ pen, colour, rem, block }, camera, mapView) {
  const places = mapView.intersections
    .filter(({ position }) => position)
    .map((place) => ({ place, at: camera.toScreen(...place.position) }))
    .filter(({ at }) => camera.sees(at));
  if (places.length > MOST_IN_VIEW) return 0;
  const [dot, line] = [Math.min(Math.max(block / 8, 2.5), 0.8 * rem), 0.85 * rem];
  const taken = [
    ...places.map(({ at }) => box(at, 2 * dot, 2 * dot)),
    box([camera.width, 0], 19 * rem, 5.5 * rem), // the map's buttons
    box([0, camera.height], 22 * rem, 10 * rem), // and its key
    ...mapView.areas.map(({ centre }) => box(camera.toScreen(...centre), 4 * rem, 1.7 * rem)),
  ];
  const free = (room) =>
    camera.sees([room.left, room.top]) &&
    camera.sees([room.right, room.bottom]) &&
    !taken.some((other) => overlap(room, other));
  Object.assign(pen, {
    fillStyle: colour("ink"),
    font: pen.font.replace(/[\d.]+px/, `${0.7 * rem}px`),
    textAlign: "center",
    textBaseline: "middle",
  });
  const before = taken.length;
  for (const { place, at } of places.toSorted((a, b) => b.place.ways.length - a.place.ways.length)) {
    const lines = place.name.split(" / ");
    const width = Math.max(...lines.map((words) => pen.measureText(words).width)) + 4;
    const height = line * lines.length;
    const beside = ([right, down]) => [
      at[0] + right * (dot + 1 + width / 2),
      at[1] + down * (dot + 1 + height / 2),
    ];
    const room = SIDES.map((side) => box(beside(side), width, height)).find(free);
    if (!room) continue;
    taken.push(room);
    lines.forEach((words, n) =>
      pen.fillText(words, room.left + width / 2, room.top + (n + 0.5) * line),
    );
  }
  return taken.length - before;
}

function box([x, y], width, height) {
  return { left: x - width / 2, right: x + width / 2, top: y - height / 2, bottom: y + height / 2 };
}

const overlap = (a, b) =>
  a.left < b.right && b.left < a.right && a.top < b.bottom && b.top < a.bottom;
