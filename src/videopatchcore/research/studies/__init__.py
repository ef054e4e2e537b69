"""The paper's ablation studies. The variants that exist only for them live here."""
