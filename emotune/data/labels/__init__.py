"""Gold labels in cells and in the exports of annotation tools."""
