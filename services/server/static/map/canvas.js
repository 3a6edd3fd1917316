// What both layers of the map need in order to draw.

/** A cleared context in CSS pixels, the page's colours, and sizes that suit the zoom. */
export function begin(canvas, camera, mapView) {
  const [width, height] = [camera.width, camera.height].map((px) =>
    Math.round(px * devicePixelRatio),
  );
  if (canvas.width !== width || canvas.height !== height) Object.assign(canvas, { width, height });
  const pen = canvas.getContext("2d");
  pen.reset();
  pen.scale(devicePixelRatio, devicePixelRatio);
  pen.lineJoin = pen.lineCap = "round";
  const style = getComputedStyle(canvas);
  const rem = parseFloat(style.fontSize);
  const block = mapView.block_m * camera.scale;
  pen.font = `500 ${0.76 * rem}px ${style.fontFamily}`;
  return {
    pen,
    rem,
    /** A longish road's length on the screen. */
    block,
    road: Math.min(Math.max(block / 8, 0.7), 0.85 * rem),
    colour: (name) => style.getPropertyValue(`--${name}`),
  };
}

/** A line x, y, x, y … on the ground, as points on the screen. */
export function onScreen(camera, line) {
  const points = [];
  for (let n = 0; n < line.length; n += 2) points.push(camera.toScreen(line[n], line[n + 1]));
  return points;
}

export function trace(path, points) {
  path.moveTo(points[0][0], points[0][1]);
  for (let n = 1; n < points.length; n++) path.lineTo(points[n][0], points[n][1]);
}

export function disc(path, [x, y], radius) {
  path.moveTo(x + radius, y);
  path.arc(x, y, radius, 0, 2 * Math.PI);
}
