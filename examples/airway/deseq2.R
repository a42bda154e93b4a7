# Which genes respond to dexamethasone? Run from the checkout, after the workflow.
suppressMessages(library(DESeq2))

samples <- read.delim("examples/airway/samples.tsv", row.names = 1, stringsAsFactors = TRUE)
samples$treatment <- relevel(samples$treatment, "untreated")
labels <- read.delim("example/airway/matrices/gene_names.tsv", row.names = 1)

# tximport sums the transcripts, and gives DESeq2 each gene's length, which moves with its isoforms.
files <- file.path("example/airway/quant", rownames(samples), "quant.sf")
genes <- tximport::tximport(setNames(files, rownames(samples)), "salmon", dropInfReps = TRUE,
                            tx2gene = read.delim("example/airway/matrices/tx2gene.tsv"))
study <- DESeqDataSetFromTximport(genes, samples, ~ cell_line + treatment)
study <- DESeq(study[rowSums(counts(study) >= 10) >= 2, ], quiet = TRUE)
tests <- as.data.frame(results(study))
tests <- cbind(labels[rownames(tests), ], tests)[order(tests$pvalue), ]

write.table(cbind(gene = rownames(tests), tests), "example/airway/deseq2_genes.tsv",
            sep = "\t", quote = FALSE, row.names = FALSE)
cat(nrow(tests), "genes tested,", sum(tests$padj < 0.05, na.rm = TRUE), "at an FDR of 5%\n")
print(head(tests[c("symbol", "baseMean", "log2FoldChange", "pvalue", "padj")]), digits = 3)
