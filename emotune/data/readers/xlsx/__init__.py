"""The XLSX reader."""
