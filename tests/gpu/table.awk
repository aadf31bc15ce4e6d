# Makes the race's lines into a Markdown table, and marks each goal that is missed.
{
  if (!($1 in side)) rows[++count] = $1
  side[$1] = $2
  ms[$1, $3] = $4
}

function goal_of(row) {
  return row ~ /^max/ ? 90 : row ~ /^host-to-host/ ? 80 : row ~ /^gaussian:2\/...?x[13]/ ? 35 : row ~ /:3\// ? 70 : 0
}

function times_faster(row, rival, wanted, ratio) {
  if (!((row, rival) in ms)) return "-"
  ratio = ms[row, rival] / ms[row, "imgfilt"]
  return sprintf("%.1fx%s", ratio, ratio < wanted ? " SHORT" : "")
}

END {
  print "| row | side | ms | of a copy's bandwidth | CUB | NPP | CuPy |"
  print "|---|--:|--:|--:|--:|--:|--:|"
  for (i = 1; i <= count; i++) {
    row = rows[i]
    share = 100 * ms[row, "copy"] / ms[row, "imgfilt"]
    printf "| %s | %d | %.3f | %.*f%%%s | %s | %s | %s |\n", row, side[row], ms[row, "imgfilt"], share < 10, share,
      share < goal_of(row) ? " SHORT" : "", times_faster(row, "CUB", 0), times_faster(row, "NPP", 2),
      times_faster(row, "CuPy", 2)
  }
}
